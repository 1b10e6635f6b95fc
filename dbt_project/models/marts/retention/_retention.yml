models:
  - name: subscriber_ledger
    description: >
      One row per month, counting spells. A spell in its grace period is not churned: it is in `closing`, and in the
      last month's `undecided`.
    config: {meta: {output_needs: contracts}}
    data_tests:
      - grain: {name: subscriber_ledger_grain, arguments: {columns: [month]}}
      - holds:
          name: subscriber_ledger_balances
          arguments: {condition: 'opening + "new" + reactivated - churned - completed = closing'}

  - name: plan_ledger
    description: One row per month and plan, from the plan's first month. A change of plan moves a subscriber across.
    config: {meta: {output_needs: contracts}}
    data_tests:
      - grain: {name: plan_ledger_grain, arguments: {columns: [month, plan]}}
      - holds:
          name: plan_ledger_balances
          arguments: {condition: 'opening + "new" + reactivated + moved_in - moved_out - churned - completed = closing'}

  - name: term_traits
    description: >
      One row per paid term, with its length and its covariates. `unit` is what its clock counts: renewals, or weeks
      where it does not renew or has no end. Unless an offer is marked as a promotion, a promotion is a price more than
      15% under the plan's median of the 180 days before.
    data_tests:
      - grain: {name: term_traits_grain, arguments: {columns: [learner_id, term_number]}}

  - name: retention_counts
    description: >
      The decided opportunities to leave, counted by plan, cohort, period, day and covariates. A row is known from the
      morning of `known_on`.
    data_tests:
      - grain:
          name: retention_counts_grain
          arguments: {columns: [plan, unit, cohort, period, due_on, known_on, trial_active_days, age, is_promotion]}
      - holds: {name: leavers_were_at_risk, arguments: {condition: leavers is not null and leavers <= at_risk}}

  - name: renewal_signals
    description: Decided renewals, counted by when the next term and any request to cancel came, in days after the due day.
    data_tests:
      - grain: {name: renewal_signals_grain, arguments: {columns: [has_renewed, renewal_day, request_day]}}

  - name: plan_moves
    description: The share of each plan's decided renewals that went to each other plan, with the term bought there.
    data_tests:
      - grain: {name: plan_moves_grain, arguments: {columns: [plan, next_plan, next_unit]}}

  - name: subscriber_clocks
    description: One row per row of `learner_snapshots` in an undecided spell. `period` is the next opportunity to leave.
    data_tests:
      - grain: {name: subscriber_clocks_grain, arguments: {columns: [learner_id, day]}}

unit_tests:
  - name: the_ledger_tells_moves_cancellations_lapses_and_undecided_spells_apart
    model: plan_ledger
    overrides: {vars: {as_of: "2024-03-20"}}
    given:
      - input: ref('contract_terms')
        rows:
          - {learner_id: mover, term_number: 1, spell_number: 1, plan: monthly, price: 10, starts_on: 2024-01-05, paid_until: 2024-02-05}
          - {learner_id: mover, term_number: 2, spell_number: 1, plan: annual, price: 96, starts_on: 2024-02-01, paid_until: 2025-02-01}
          - {learner_id: asker, term_number: 1, spell_number: 1, plan: monthly, price: 10, starts_on: 2024-01-01, paid_until: 2024-02-01, cancel_requested_on: 2024-01-20}
          - {learner_id: asker, term_number: 2, spell_number: 2, plan: monthly, price: 10, starts_on: 2024-03-10, paid_until: 2024-04-10}
          - {learner_id: silent, term_number: 1, spell_number: 1, plan: monthly, price: 10, starts_on: 2024-01-10, paid_until: 2024-02-10}
          - {learner_id: late, term_number: 1, spell_number: 1, plan: monthly, price: 10, starts_on: 2024-02-15, paid_until: 2024-03-15}
          - {learner_id: pupil, term_number: 1, spell_number: 1, plan: course, price: 50, starts_on: 2024-03-01, paid_until: 2024-03-10}
      - input: ref('term_traits')
        rows:
          - {learner_id: mover, term_number: 1, unit: renewal, term_months: 1}
          - {learner_id: mover, term_number: 2, unit: renewal, term_months: 12}
          - {learner_id: asker, term_number: 1, unit: renewal, term_months: 1}
          - {learner_id: asker, term_number: 2, unit: renewal, term_months: 1}
          - {learner_id: silent, term_number: 1, unit: renewal, term_months: 1}
          - {learner_id: late, term_number: 1, unit: renewal, term_months: 1}
          - {learner_id: pupil, term_number: 1, unit: week, term_months: 0.3}
      - input: ref('spells')
        rows:
          - {learner_id: mover, spell_number: 1, status: active, paid_until: 2025-02-01}
          - {learner_id: asker, spell_number: 1, status: churned, paid_until: 2024-02-01, decided_on: 2024-02-16}
          - {learner_id: asker, spell_number: 2, status: active, paid_until: 2024-04-10}
          - {learner_id: silent, spell_number: 1, status: churned, paid_until: 2024-02-10, decided_on: 2024-02-25}
          - {learner_id: late, spell_number: 1, status: undecided, paid_until: 2024-03-15}
          - {learner_id: pupil, spell_number: 1, status: completed, paid_until: 2024-03-10, decided_on: 2024-03-11}
    expect:
      format: csv
      rows: |
        month,plan,opening,reactivated,moved_in,moved_out,cancelled,lapsed,completed,closing,undecided,recurring_revenue
        2024-01-01,monthly,0,0,0,0,0,0,0,3,0,30
        2024-02-01,monthly,3,0,0,1,1,1,0,1,0,10
        2024-03-01,monthly,1,1,0,0,0,0,0,2,1,20
        2024-02-01,annual,0,0,1,0,0,0,0,1,0,8
        2024-03-01,annual,1,0,0,0,0,0,0,1,0,8
        2024-03-01,course,0,0,0,0,0,0,1,0,0,0

  - name: a_promotion_is_a_price_well_under_the_earlier_ones
    model: term_traits
    given:
      - input: ref('contract_terms')
        rows:
          - {learner_id: a, term_number: 1, plan: monthly, price: 10, renews: true, starts_on: 2024-02-01, ends_on: 2024-03-01}
          - {learner_id: a, term_number: 2, plan: monthly, price: 7, renews: true, starts_on: 2024-03-01, ends_on: 2024-04-01}
          - {learner_id: a, term_number: 3, plan: monthly, price: 10, renews: true, starts_on: 2024-04-01}
      - input: ref('learners')
        rows: [{learner_id: a}]
      - {input: ref('stg_offers'), rows: []}
      - {input: ref('trial_summaries'), rows: []}
    expect:
      rows:
        - {term_number: 1, unit: renewal, term_months: 1, is_promotion: null}
        - {term_number: 2, unit: renewal, term_months: 1, is_promotion: true}
        - {term_number: 3, unit: week, term_months: null, is_promotion: false}

  - name: moving_to_another_course_is_no_withdrawal
    model: retention_counts
    overrides: {vars: {as_of: "2024-01-16", grace_days: 14}}
    given:
      - input: ref('contract_terms')
        rows:
          - {learner_id: leaver, term_number: 1, plan: art, renews: false, starts_on: 2024-01-01, ended_on: 2024-01-09, paid_until: 2024-01-09}
          - {learner_id: mover, term_number: 1, plan: art, renews: false, starts_on: 2024-01-01, ended_on: 2024-01-04, paid_until: 2024-01-04}
          - {learner_id: mover, term_number: 2, plan: law, renews: false, starts_on: 2024-01-04, paid_until: 2024-06-01}
      - input: ref('term_traits')
        rows:
          - {learner_id: leaver, term_number: 1, unit: week, term_days: 100}
          - {learner_id: mover, term_number: 1, unit: week, term_days: 100}
          - {learner_id: mover, term_number: 2, unit: week, term_days: 149}
      - {input: ref('renewal_decisions'), rows: []}
    expect:
      rows:
        - {plan: art, period: 1, known_on: 2024-01-08, at_risk: 2, leavers: 0}
        - {plan: art, period: 2, known_on: 2024-01-15, at_risk: 1, leavers: 1}
        - {plan: law, period: 1, known_on: 2024-01-11, at_risk: 1, leavers: 0}

  - name: signals_count_days_from_the_due_day
    model: renewal_signals
    given:
      - input: ref('contract_terms')
        rows:
          - {learner_id: a, spell_number: 1, term_number: 1, starts_on: 2024-01-01}
          - {learner_id: a, spell_number: 1, term_number: 2, starts_on: 2024-02-10, cancel_requested_on: 2024-03-07}
      - input: ref('renewal_decisions')
        rows:
          - {learner_id: a, term_number: 1, due_on: 2024-02-01, is_decided: true, has_renewed: true}
          - {learner_id: a, term_number: 2, due_on: 2024-03-10, is_decided: true, has_renewed: false}
    expect:
      rows:
        - {has_renewed: true, renewal_day: 9, request_day: null, decisions: 1}
        - {has_renewed: false, renewal_day: null, request_day: -3, decisions: 1}

  - name: a_change_of_plan_restarts_the_clock
    model: subscriber_clocks
    given:
      - input: ref('contract_states')
        rows:
          - {learner_id: a, from_day: 2024-01-02, term_number: 1, spell_number: 1, plan: monthly}
          - {learner_id: a, from_day: 2024-02-02, term_number: 2, spell_number: 1, plan: monthly}
          - {learner_id: a, from_day: 2024-03-02, term_number: 3, spell_number: 1, plan: annual}
      - input: ref('learner_snapshots')
        rows:
          - {learner_id: a, day: 2024-02-10, term_number: 2, contract_state: paid}
          - {learner_id: a, day: 2024-03-10, term_number: 3, contract_state: paid}
          - {learner_id: a, day: 2025-06-01, term_number: 3, contract_state: lapsed}
      - input: ref('term_traits')
        rows:
          - {learner_id: a, term_number: 1, plan: monthly, unit: renewal, is_promotion: true}
          - {learner_id: a, term_number: 2, plan: monthly, unit: renewal, is_promotion: false}
          - {learner_id: a, term_number: 3, plan: annual, unit: renewal, is_promotion: false}
    expect:
      rows:
        - {day: 2024-02-10, plan: monthly, period: 2, is_promotion: true}
        - {day: 2024-03-10, plan: annual, period: 1, is_promotion: false}

  - name: moves_are_a_share_of_renewals
    model: plan_moves
    given:
      - input: ref('renewal_decisions')
        rows:
          - {learner_id: a, term_number: 1, plan: monthly, has_renewed: true, next_plan: monthly}
          - {learner_id: a, term_number: 2, plan: monthly, has_renewed: true, next_plan: annual}
          - {learner_id: b, term_number: 1, plan: monthly, has_renewed: false}
      - input: ref('term_traits')
        rows:
          - {learner_id: a, term_number: 3, plan: annual, unit: renewal, price: 90, term_months: 12}
          - {learner_id: a, term_number: 4, plan: annual, unit: renewal, price: 120, term_months: 12}
    expect:
      rows:
        - {plan: monthly, next_plan: annual, share: 0.5, price: 90, term_months: 12}
