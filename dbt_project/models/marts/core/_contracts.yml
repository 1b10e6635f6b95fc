models:
  - name: contract_terms
    description: >
      One row per paid term that began before the as-of day, numbered per learner and chained into spells. Paid time
      runs from `starts_on` up to `paid_until`, which is empty while open-ended.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    data_tests:
      - grain: {name: contract_terms_grain, arguments: {columns: [learner_id, term_number]}}
      - holds: {name: terms_have_paid_time, arguments: {condition: starts_on < paid_until}}

  - name: spells
    description: >
      One row per spell. `status` is active, undecided (in its grace period), churned or completed. A churn is dated at
      `paid_until`, and known from the morning of `decided_on`.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    data_tests:
      - grain: {name: spells_grain, arguments: {columns: [learner_id, spell_number]}}
      - holds:
          name: ended_spells_are_decided
          arguments: {condition: "(status in ('churned', 'completed')) = (decided_on is not null)"}

  - name: contract_states
    description: >
      One row per learner and day on which their contract state changes, which holds until `until_day`. `is_paid`
      describes the days themselves; the rest is the term that reaches furthest, as known on the morning of `from_day`.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    data_tests:
      - grain: {name: contract_states_grain, arguments: {columns: [learner_id, from_day]}}
      - holds:
          name: contract_states_look_back_only
          arguments: {condition: term_starts_on < from_day and cancel_requested_on < from_day}

  - name: renewal_decisions
    description: >
      One row per renewing term whose end is a chance to leave. `period` counts within a clock, which restarts with each
      spell and change of plan. The outcome is empty until the grace period after the scheduled end has passed.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    data_tests:
      - grain: {name: renewal_decisions_grain, arguments: {columns: [learner_id, term_number]}}
      - holds: {name: only_decided_renewals_have_outcomes, arguments: {condition: is_decided = (has_renewed is not null)}}

  - name: trial_summaries
    description: >
      One row per trial, with its usage so far. It has converted if a term starts by the end of the grace period, and
      the outcome is empty until then.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    data_tests:
      - grain: {name: trial_summaries_grain, arguments: {columns: [learner_id]}}
      - holds: {name: trial_usage_fits_the_trial, arguments: {condition: active_days <= length_days}}

unit_tests:
  - name: monthly_terms_count_from_the_first_start
    model: contract_terms
    overrides: {vars: {as_of: "2024-04-15"}}
    given:
      - input: ref('int_cohort_learners')
        rows: [{learner_id: a}]
      - input: ref('stg_contracts')
        rows: [{learner_id: a, plan: monthly, starts_on: 2024-01-31, ends_on: 2025-01-31, renews: true, billing_months: 1}]
    expect:
      rows:
        - {starts_on: 2024-01-31, paid_until: 2024-02-29, spell_number: 1}
        - {starts_on: 2024-02-29, paid_until: 2024-03-31, spell_number: 1}
        - {starts_on: 2024-03-31, paid_until: 2024-04-30, spell_number: 1}

  - name: a_change_of_plan_starts_a_new_clock
    model: renewal_decisions
    overrides: {vars: {as_of: "2025-06-01"}}
    given:
      - input: ref('contract_terms')
        rows:
          - {learner_id: a, term_number: 1, plan: monthly, starts_on: 2024-01-01, ends_on: 2024-02-01, paid_until: 2024-02-01, renews: true}
          - {learner_id: a, term_number: 2, plan: monthly, starts_on: 2024-02-01, ends_on: 2024-03-01, paid_until: 2024-03-01, renews: true}
          - {learner_id: a, term_number: 3, plan: annual, starts_on: 2024-03-01, ends_on: 2025-03-01, paid_until: 2025-03-01, renews: true}
          - {learner_id: a, term_number: 4, plan: monthly, starts_on: 2024-05-01, ends_on: 2024-06-01, paid_until: 2024-06-01, renews: true}
    expect:
      rows:
        - {plan: monthly, clock_number: 1, period: 1, has_renewed: true, next_plan: monthly}
        - {plan: monthly, clock_number: 1, period: 2, has_renewed: true, next_plan: annual}
        - {plan: annual, clock_number: 2, period: 1, has_renewed: false, next_plan: null}

  - name: a_trial_has_no_outcome_until_its_grace_period_is_over
    model: trial_summaries
    overrides: {vars: {as_of: "2024-03-01"}}
    given:
      - input: ref('int_cohort_learners')
        rows:
          - {learner_id: early, signed_up_on: 2024-01-01, trial_ends_on: 2024-01-16}
          - {learner_id: late, signed_up_on: 2024-02-10, trial_ends_on: 2024-02-25}
      - input: ref('active_days')
        rows: [{learner_id: early, day: 2024-01-15}, {learner_id: early, day: 2024-01-16}]
      - input: ref('contract_terms')
        rows:
          - {learner_id: early, term_number: 1, starts_on: 2024-01-16}
          - {learner_id: late, term_number: 1, starts_on: 2024-02-25}
    expect:
      rows:
        - {learner_id: early, active_days: 1, has_converted: true}
        - {learner_id: late, active_days: 0, has_converted: null}
