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

  - name: subscriber_clocks
    description: One row per row of `learner_snapshots` in an undecided spell. `period` is the next opportunity to leave.
    data_tests:
      - grain: {name: subscriber_clocks_grain, arguments: {columns: [learner_id, day]}}
