models:
  - name: billed_terms
    description: >
      One row per term that began or was bought before the as-of day, free ones included.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: billed_number
        description: "The term's place among the learner's rows here, from 1."
      - name: contract_number
        description: "The row of contracts that it comes from, numbered per learner."
      - {name: subscription_id, description: As the input writes it.}
      - {name: plan, description: The plan as the input names it.}
      - name: starts_on
        description: "The term's first day."
      - {name: ends_on, description: The day after its last as scheduled. Empty while open-ended.}
      - name: price
        description: "What it cost in the report's currency."
      - {name: refunded, description: How much of that was paid back.}
      - {name: credited, description: The part of the refunds that is dated on its first day. An upgrade credits unused time so.}
      - {name: cycle_months, description: The billing cycle in months where the row gives one.}
      - {name: is_repeated, description: It is one of the terms that a whole subscription was split into.}
      - {name: renews, description: Its end is a chance to renew.}
      - {name: auto_renew, description: Empty unless the setting features.auto_renew_is_as_bought vouches for it.}
      - {name: auto_renew_now, description: As the input has it now. It may give the outcome away to a model.}
      - {name: cancel_requested_on, description: The day of a request to cancel.}
      - {name: ended_on, description: The day on which it was stopped early.}
      - {name: paid_until, description: The day after its last paid day. Empty while open-ended.}
      - {name: paused_on, description: The start of a pause that outlasts the paid time.}
      - {name: held_until, description: The end of that pause or else of the paid time. The grace period counts from it. Empty while open.}
      - {name: known_on, description: The day on which it began or was bought ahead.}
      - {name: purchased_on, description: The day on which it was bought where the input says.}
      - {name: is_free, description: Its price is 0.}
      - name: is_trial
        description: "It is free and the learner's first, with an end within 92 days."
    data_tests:
      - grain:
          name: billed_terms_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, billed_number]}
      - holds:
          name: terms_have_paid_time
          description: A term lasts at least a day.
          arguments:
            condition: >-
              starts_on < paid_until

  - name: contract_terms
    description: >
      One row per term of a spell: the paid terms, and free ones that follow them on the same plan. A renewal that was
      bought ahead is here before it starts.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: term_number
        description: "The term's place among the learner's terms, from 1."
      - name: spell_number
        description: "The spell's place among the learner's spells, from 1."
      - name: subscription_number
        description: "The learner's subscriptions are numbered from the oldest."
      - {name: subscription_id, description: As the input writes it.}
      - {name: plan, description: The plan as the input names it.}
      - name: starts_on
        description: "The term's first day."
      - {name: ends_on, description: The day after its last as scheduled. Empty while open-ended.}
      - name: price
        description: "What it cost in the report's currency."
      - {name: refunded, description: How much of that was paid back.}
      - {name: credited, description: The part of the refunds that is dated on its first day. An upgrade credits unused time so.}
      - {name: cycle_months, description: The billing cycle in months where the row gives one.}
      - {name: is_repeated, description: It is one of the terms that a whole subscription was split into.}
      - {name: renews, description: Its end is a chance to renew.}
      - {name: auto_renew, description: Empty unless the setting features.auto_renew_is_as_bought vouches for it.}
      - {name: auto_renew_now, description: As the input has it now. It may give the outcome away to a model.}
      - {name: cancel_requested_on, description: The day of a request to cancel.}
      - {name: ended_on, description: The day on which it was stopped early.}
      - {name: paid_until, description: The day after its last paid day. Empty while open-ended.}
      - {name: paused_on, description: The start of a pause that outlasts the paid time.}
      - {name: held_until, description: The end of that pause or else of the paid time. The grace period counts from it. Empty while open.}
      - {name: known_on, description: The day on which it began or was bought ahead.}
      - {name: is_addon, description: It runs beside an older subscription or tops up a running term. It has MRR but no clock.}
      - name: is_top_up
        description: "It lies inside another term of its subscription, as more seats or an upgrade do."
      - name: leads_from
        description: "The day from which it is the learner's main term. Empty for an add-on."
      - {name: counts_until, description: The day on which it leaves MRR. Empty while it runs or is in its grace period.}
    data_tests:
      - grain:
          name: contract_terms_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, term_number]}
      - holds:
          name: terms_count_from_their_start
          description: A term cannot leave MRR before it starts.
          arguments:
            condition: >-
              starts_on <= counts_until

  - name: spells
    description: >
      One row per spell, which is a learner's terms chained across overlaps, changes of plan, pauses and gaps within the
      grace period.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: spell_number
        description: "The spell's place among the learner's spells, from 1."
      - {name: starts_on, description: Its first day.}
      - name: paid_until
        description: "The day after its last, at which a churn is dated. Empty while open-ended or paused."
      - {name: terms, description: Its terms without add-ons.}
      - {name: first_plan, description: The plan of its first term.}
      - {name: last_plan, description: The plan of its last main term.}
      - {name: renews, description: Its last term renews.}
      - {name: cancel_requested_on, description: The day of a request to cancel its last term.}
      - name: status
        description: "One of active, undecided (in its grace period), churned and completed."
      - {name: decided_on, description: The first morning on which its end is known.}
    data_tests:
      - grain:
          name: spells_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, spell_number]}
      - holds:
          name: ended_spells_are_decided
          description: A spell has ended exactly when its end is known.
          arguments:
            condition: >-
              (status in ('churned', 'completed')) = (decided_on is not null)

  - name: contract_states
    description: >
      One row per learner and day on which their contract state changes. `is_paid` and `is_free` describe the days
      themselves; the rest is as known on the morning of `from_day`.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: from_day, description: The first day of the state.}
      - {name: until_day, description: The first day of the next state.}
      - {name: is_paid, description: A term of a spell is running.}
      - {name: is_free, description: A term at price 0 is running.}
      - {name: is_paused, description: The main subscription is paused.}
      - {name: trial_until, description: The end of a trial that contracts has as a row.}
      - {name: past_terms, description: The main terms so far.}
      - {name: term_number, description: The main term that reaches furthest.}
      - name: spell_number
        description: "The spell's place among the learner's spells, from 1."
      - name: plan
        description: "That term's plan."
      - name: price
        description: "That term's price."
      - {name: auto_renew, description: Empty unless the setting features.auto_renew_is_as_bought vouches for it.}
      - name: term_starts_on
        description: "That term's first day."
      - name: term_ends_on
        description: "That term's scheduled end."
      - {name: cancel_requested_on, description: The day of a request to cancel that term.}
      - {name: paid_until, description: The end of all paid time with add-ons. Empty while open-ended or paused beyond it.}
      - {name: renews, description: The term that ends then renews.}
    data_tests:
      - grain:
          name: contract_states_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, from_day]}
      - holds:
          name: contract_states_look_back_only
          description: A request is known from the next morning.
          arguments:
            condition: >-
              cancel_requested_on < from_day

  - name: renewal_decisions
    description: >
      One row per main term that renews, whose end is a chance to leave.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: term_number
        description: "The term's place among the learner's terms, from 1."
      - name: spell_number
        description: "The spell's place among the learner's spells, from 1."
      - {name: clock_number, description: A clock starts with each spell and change of plan.}
      - name: period
        description: "The term's place within its clock, from 1."
      - {name: plan, description: The plan as the input names it.}
      - name: price
        description: "What it cost in the report's currency."
      - name: starts_on
        description: "The term's first day."
      - {name: due_on, description: The day on which a renewal is due.}
      - {name: is_decided, description: The grace period after that day and after the scheduled end has passed.}
      - {name: has_renewed, description: Another term followed. Empty until decided.}
      - name: next_plan
        description: "That term's plan."
      - name: next_term_number
        description: "That term's number."
    data_tests:
      - grain:
          name: renewal_decisions_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, term_number]}
      - holds:
          name: only_decided_renewals_have_outcomes
          description: An outcome waits for the grace period.
          arguments:
            condition: >-
              is_decided = (has_renewed is not null)

  - name: trial_summaries
    description: >
      One row per trial, with its usage so far. A trial is given in `learners`, or as a first term at price 0.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: starts_on, description: Its first day.}
      - {name: ends_on, description: The day after its last.}
      - {name: length_days, description: Its length.}
      - {name: active_days, description: Its days with activity.}
      - {name: active_days_week_1, description: Those in its first week.}
      - {name: active_days_week_2, description: Those in its second week.}
      - {name: sessions, description: Its sessions.}
      - {name: completions, description: Its completed sessions.}
      - {name: games, description: Its sessions with a game.}
      - {name: launches, description: Its launches.}
      - name: first_plan
        description: "The plan of the learner's first paid term."
      - name: subscribed_on
        description: "That term's first day."
      - {name: has_converted, description: That term started by the end of the grace period. Empty until then.}
    data_tests:
      - grain:
          name: trial_summaries_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id]}
      - holds:
          name: trial_usage_fits_the_trial
          description: No more days are active than the trial has.
          arguments:
            condition: >-
              active_days <= length_days

unit_tests:
  - name: monthly_terms_count_from_the_first_start
    model: billed_terms
    overrides: {vars: {as_of: "2024-04-15"}}
    given:
      - input: ref('int_cohort_learners')
        rows: [{learner_id: a}]
      - {input: ref('int_pauses'), rows: []}
      - input: ref('stg_contracts')
        rows: [{learner_id: a, plan: monthly, starts_on: 2024-01-31, ends_on: 2025-01-31, renews: true, billing_months: 1}]
    expect:
      rows:
        - {starts_on: 2024-01-31, paid_until: 2024-02-29}
        - {starts_on: 2024-02-29, paid_until: 2024-03-31}
        - {starts_on: 2024-03-31, paid_until: 2024-04-30}

  - name: a_change_of_plan_starts_a_new_clock
    model: renewal_decisions
    overrides: {vars: {as_of: "2025-06-01"}}
    given:
      - input: ref('spells')
        rows: [{learner_id: a, spell_number: 1, paid_until: 2025-03-01}]
      - input: ref('contract_terms')
        format: csv
        rows: |
          learner_id,spell_number,term_number,plan,starts_on,ends_on,paid_until,held_until,renews
          a,1,1,monthly,2024-01-01,2024-02-01,2024-02-01,2024-02-01,true
          a,1,2,monthly,2024-02-01,2024-03-01,2024-03-01,2024-03-01,true
          a,1,3,annual,2024-03-01,2025-03-01,2025-03-01,2025-03-01,true
          a,1,4,monthly,2024-05-01,2024-06-01,2024-06-01,2024-06-01,true
    expect:
      rows:
        - {plan: monthly, clock_number: 1, period: 1, has_renewed: true, next_plan: monthly}
        - {plan: monthly, clock_number: 1, period: 2, has_renewed: true, next_plan: annual}
        - {plan: annual, clock_number: 2, period: 1, has_renewed: false, next_plan: null}

  - name: a_trial_has_no_outcome_until_its_grace_period_is_over
    model: trial_summaries
    overrides: {vars: {as_of: "2024-03-01"}}
    given:
      - {input: ref('billed_terms'), rows: []}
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
