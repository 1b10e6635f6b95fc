models:
  - name: subscriber_ledger
    description: >
      One row per month, counting spells. A spell in its grace period is not churned: it is in `closing`, and in the
      last month's `undecided`.
    config: {meta: {output_needs: contracts}}
    columns:
      - {name: month, description: Its first day. The newest month runs up to the as-of day.}
      - name: opening
        description: "Spells open at its start, with those that the export finds under way."
      - {name: new, description: First spells that began.}
      - {name: reactivated, description: Later spells that began.}
      - {name: churned, description: Spells whose churn is dated in it.}
      - {name: completed, description: Fixed terms that ran their course.}
      - {name: closing, description: Spells open at its end.}
      - {name: undecided, description: The part of the newest closing that is in its grace period.}
      - {name: cancelled, description: Churns that were asked for or stopped early. Empty if the log shows none.}
      - {name: lapsed, description: The other churns. Empty if the log shows no cancellation.}
      - {name: recurring_revenue, description: MRR at its end. Empty without prices.}
    data_tests:
      - grain:
          name: subscriber_ledger_grain
          description: No two rows have the same key.
          arguments: {columns: [month]}
      - holds:
          name: subscriber_ledger_balances
          description: The flows lead from the opening to the closing.
          arguments:
            condition: >-
              opening + "new" + reactivated - churned - completed = closing

  - name: plan_ledger
    description: >
      One row per month and plan, from the plan's first month. A change of plan moves a subscriber across. An add-on has
      revenue but no subscribers.
    config: {meta: {output_needs: contracts}}
    columns:
      - {name: month, description: Its first day. The newest month runs up to the as-of day.}
      - {name: plan, description: The plan as the input names it.}
      - name: opening
        description: "Spells open at its start, with those that the export finds under way."
      - {name: new, description: First spells that began.}
      - {name: reactivated, description: Later spells that began.}
      - {name: churned, description: Spells whose churn is dated in it.}
      - {name: completed, description: Fixed terms that ran their course.}
      - {name: closing, description: Spells open at its end.}
      - {name: undecided, description: The part of the newest closing that is in its grace period.}
      - {name: cancelled, description: Churns that were asked for or stopped early. Empty if the log shows none.}
      - {name: lapsed, description: The other churns. Empty if the log shows no cancellation.}
      - {name: recurring_revenue, description: MRR at its end. Empty without prices.}
      - {name: moved_in, description: Changes to this plan.}
      - {name: moved_out, description: Changes to another plan.}
    data_tests:
      - grain:
          name: plan_ledger_grain
          description: No two rows have the same key.
          arguments: {columns: [month, plan]}
      - holds:
          name: plan_ledger_balances
          description: The flows lead from the opening to the closing.
          arguments:
            condition: >-
              opening + "new" + reactivated + moved_in - moved_out - churned - completed = closing

  - name: mrr_movements
    description: >
      One row per month, with how monthly recurring revenue moved. Movements are per learner, so a second subscription
      is expansion. A pause or a free month is contraction.
    config: {meta: {output_needs: contracts that renew and have a price}}
    columns:
      - {name: month, description: Its first day. The newest month runs up to the as-of day.}
      - {name: opening, description: MRR at its start.}
      - {name: new, description: MRR of learners who had none before.}
      - {name: expansion, description: Rises within a spell.}
      - {name: reactivation, description: MRR of learners who came back after a churn.}
      - {name: contraction, description: Falls within a spell.}
      - {name: churn, description: MRR of spells whose churn is dated in it.}
      - {name: closing, description: MRR at its end.}
      - name: past_due
        description: "The part of closing that was in a grace period on the month's last day."
      - {name: paid_mrr, description: Closing less past_due. It means the same in the newest month as in the others.}
      - name: growth
        description: "The change in paid_mrr, as a share of the month before's."
      - {name: subscribers, description: Learners with MRR at its end.}
      - {name: paid_subscribers, description: Those of them who were in paid time.}
      - name: subscriber_growth
        description: "The change in paid_subscribers, as a share of the month before's."
      - {name: revenue_per_subscriber, description: Closing over subscribers.}
      - {name: subscriber_churn_rate, description: The share of the opening subscribers who churned and were not back by its end. Empty until final.}
      - name: revenue_churn_rate
        description: "The share of the opening MRR that was lost by its end, before any expansion. Empty until final."
      - name: net_revenue_retention
        description: "The closing MRR of the opening subscribers, over the opening MRR. Empty until final."
      - {name: is_final, description: Every grace period that began in it has passed.}
      - {name: currency, description: The currency of all amounts. Empty where neither the input nor the settings name one.}
    data_tests:
      - grain:
          name: mrr_movements_grain
          description: No two rows have the same key.
          arguments: {columns: [month]}
      - holds:
          name: mrr_movements_add_up
          description: The movements lead from the opening to the closing.
          arguments:
            condition: >-
              abs(opening + "new" + expansion + reactivation - contraction - churn - closing) < 0.001

  - name: mrr_changes
    description: >
      One row per learner, plan and day on which their MRR changed. A day's MRR is the sum of the changes up to it.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: The first day at the new amount.}
      - {name: plan, description: The plan as the input names it.}
      - name: spell_number
        description: "The spell's place among the learner's spells, from 1."
      - {name: mrr_change, description: The change in MRR.}
      - {name: past_due_change, description: The change in the part of it that is in a grace period.}
    data_tests:
      - grain:
          name: mrr_changes_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, day, plan]}

  - name: term_traits
    description: >
      One row per row of `contract_terms`, with its length, its worth and its covariates.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: term_number
        description: "The term's place among the learner's terms, from 1."
      - name: plan
        description: "The plan, with its length where it is sold at several."
      - name: unit
        description: "What the clock counts: renewal, or week where the term does not renew or has no end."
      - name: starts_on
        description: "The term's first day."
      - name: price
        description: "What it cost in the report's currency."
      - {name: earned, description: The price less refunds.}
      - name: renewal_price
        description: "What a full term costs at this term's rate."
      - {name: mrr, description: Its price per month. Empty where it does not renew.}
      - {name: term_days, description: The length of a full term in days.}
      - {name: term_months, description: The length of a full term in months.}
      - {name: is_addon, description: It has MRR but no clock.}
      - {name: is_carried_over, description: It is the first row of a learner who was subscribed before the export begins.}
      - {name: trial_active_days, description: Days with activity in the trial.}
      - {name: age, description: The age at sign-up.}
      - name: is_promotion
        description: "The term was bought in an offer marked as a promotion or, with no such offer, over 15% below the plan's median price of the 180 days before."
    data_tests:
      - grain:
          name: term_traits_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, term_number]}

  - name: retention_counts
    description: >
      The decided opportunities to leave, counted by plan, cohort, period, day and the covariates of the clock's first
      term.
    columns:
      - name: plan
        description: "The plan, with its length where it is sold at several."
      - name: unit
        description: "What the clock counts: renewal, or week where the term does not renew or has no end."
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: period
        description: "The opportunity's number, from 1."
      - {name: due_on, description: Its day.}
      - {name: known_on, description: The first morning on which its outcome is known.}
      - {name: at_risk, description: Those who faced it.}
      - {name: leavers, description: Those who left.}
      - {name: trial_active_days, description: Days with activity in the trial.}
      - {name: age, description: The age at sign-up.}
      - name: is_promotion
        description: "The term was bought in an offer marked as a promotion or, with no such offer, over 15% below the plan's median price of the 180 days before."
    data_tests:
      - grain:
          name: retention_counts_grain
          description: No two rows have the same key.
          arguments: {columns: [plan, unit, cohort, period, due_on, known_on, trial_active_days, age, is_promotion]}
      - holds:
          name: leavers_were_at_risk
          description: No more leave than faced it.
          arguments:
            condition: >-
              leavers is not null and leavers <= at_risk

  - name: renewal_signals
    description: >
      Decided renewals, counted by when the next term and any request to cancel came.
    columns:
      - {name: has_renewed, description: Another term followed.}
      - {name: renewal_day, description: Days from the due day until that term was known.}
      - {name: request_day, description: Days from the due day to a request to cancel.}
      - {name: decisions, description: The count.}
    data_tests:
      - grain:
          name: renewal_signals_grain
          description: No two rows have the same key.
          arguments: {columns: [has_renewed, renewal_day, request_day]}

  - name: plan_moves
    description: >
      The share of each plan's decided renewals that went to each other plan, with the term bought there.
    columns:
      - name: plan
        description: "The plan, with its length where it is sold at several."
      - {name: next_plan, description: The plan that they moved to.}
      - {name: next_unit, description: What its clock counts.}
      - name: share
        description: "Of the first plan's renewals."
      - {name: price, description: The median price there.}
      - {name: term_months, description: The median length there.}
    data_tests:
      - grain:
          name: plan_moves_grain
          description: No two rows have the same key.
          arguments: {columns: [plan, next_plan, next_unit]}

  - name: subscriber_clocks
    description: >
      One row per row of `learner_snapshots` in an undecided spell, with the main term as known that morning.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: plan
        description: "The plan, with its length where it is sold at several."
      - name: unit
        description: "What the clock counts: renewal, or week where the term does not renew or has no end."
      - {name: period, description: The number of the next opportunity to leave.}
      - name: term_starts_on
        description: "The term's first day."
      - {name: paid_until, description: The end of paid time. An open pause is taken to last one more term.}
      - {name: term_days, description: The length of a full term in days.}
      - {name: term_months, description: The length of a full term in months.}
      - name: price
        description: "What the next term costs, with seats and add-ons."
      - {name: is_paused, description: The main subscription is paused.}
      - {name: has_asked_to_cancel, description: There is a request to cancel the term.}
      - {name: trial_active_days, description: Days with activity in the trial.}
      - {name: age, description: The age at sign-up.}
      - name: is_promotion
        description: "The term was bought in an offer marked as a promotion or, with no such offer, over 15% below the plan's median price of the 180 days before."
    data_tests:
      - grain:
          name: subscriber_clocks_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id, day]}

  - name: arrival_counts
    description: >
      Learners counted by when they began to wait for a spell, and by when and on which plan it started, if it has.
      Weeks count back from the as-of day, from 0.
    columns:
      - {name: kind, description: "For a first spell, new. For a later one, reactivated."}
      - {name: entered_weeks_ago, description: "The week of the sign-up, or in which the last spell was lost."}
      - {name: arrived_weeks_ago, description: The week in which the spell started. Empty for those who still wait.}
      - {name: plan, description: The plan of its first term.}
      - {name: unit, description: What that plan's clock counts.}
      - {name: learners, description: The count.}
      - {name: term_months, description: The median length of their first terms.}
      - {name: price, description: The sum of their first terms' prices.}
    data_tests:
      - grain:
          name: arrival_counts_grain
          description: No two rows have the same key.
          arguments: {columns: [kind, entered_weeks_ago, arrived_weeks_ago, plan, unit]}

  - name: learner_outcomes
    description: >
      One row per learner, with what was known at sign-up and what came of it. Named attributes are columns too. An
      outcome is empty until it is known for everyone alike.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: country, description: As in `learners`.}
      - {name: program, description: As in `learners`.}
      - {name: age, description: The age at sign-up.}
      - {name: has_converted, description: "They paid within 30 days of sign-up, or by the end of the trial's grace period."}
      - {name: revenue_90d, description: "What they paid in the 90 days from sign-up, less refunds."}
      - {name: plan, description: The plan of their first term.}
      - {name: price, description: That term's full price.}
      - {name: term_months, description: That term's length.}
      - {name: has_renewed, description: They renewed it.}
      - {name: early_active_days, description: Their active days up to that term's 14th.}
      - name: early_courses
        description: The courses that they had begun by then. An item with no course stands for its top folder, or for itself.
    data_tests:
      - grain:
          name: learner_outcomes_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id]}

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
          - {learner_id: mover, term_number: 1}
          - {learner_id: mover, term_number: 2}
          - {learner_id: asker, term_number: 1}
          - {learner_id: asker, term_number: 2}
          - {learner_id: silent, term_number: 1}
          - {learner_id: late, term_number: 1}
          - {learner_id: pupil, term_number: 1}
      - input: ref('mrr_changes')
        rows:
          - {plan: monthly, day: 2024-01-10, mrr_change: 30}
          - {plan: monthly, day: 2024-02-10, mrr_change: -20}
          - {plan: monthly, day: 2024-03-10, mrr_change: 10}
          - {plan: annual, day: 2024-02-01, mrr_change: 8}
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
      - input: ref('int_term_rates')
        rows:
          - {learner_id: a, term_number: 1, plan: monthly, renewal_price: 10}
          - {learner_id: a, term_number: 2, plan: monthly, renewal_price: 7}
          - {learner_id: a, term_number: 3, plan: monthly, renewal_price: 10}
      - {input: ref('int_carried_over'), rows: []}
      - input: ref('learners')
        rows: [{learner_id: a}]
      - {input: ref('stg_offers'), rows: []}
      - {input: ref('trial_summaries'), rows: []}
    expect:
      rows:
        - {term_number: 1, is_promotion: null}
        - {term_number: 2, is_promotion: true}
        - {term_number: 3, is_promotion: false}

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
          - {learner_id: leaver, term_number: 1, plan: art, unit: week, term_days: 100}
          - {learner_id: mover, term_number: 1, plan: art, unit: week, term_days: 100}
          - {learner_id: mover, term_number: 2, plan: law, unit: week, term_days: 149}
      - {input: ref('int_plan_decisions'), rows: []}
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
          - {learner_id: a, spell_number: 1, term_number: 2, known_on: 2024-02-10, cancel_requested_on: 2024-03-07}
      - input: ref('renewal_decisions')
        rows:
          - {learner_id: a, term_number: 1, due_on: 2024-02-01, is_decided: true, has_renewed: true, next_term_number: 2}
          - {learner_id: a, term_number: 2, due_on: 2024-03-10, is_decided: true, has_renewed: false}
    expect:
      rows:
        - {has_renewed: true, renewal_day: 9, request_day: null, decisions: 1}
        - {has_renewed: false, renewal_day: null, request_day: -3, decisions: 1}

  - name: a_change_of_plan_restarts_the_clock
    model: subscriber_clocks
    given:
      - {input: ref('contract_terms'), rows: []}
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
      - input: ref('int_plan_decisions')
        rows:
          - {learner_id: a, term_number: 1, plan: monthly, has_renewed: true, next_plan: monthly, next_term_number: 2}
          - {learner_id: a, term_number: 2, plan: monthly, has_renewed: true, next_plan: annual, next_term_number: 3}
          - {learner_id: b, term_number: 1, plan: monthly, has_renewed: false}
      - input: ref('term_traits')
        rows:
          - {learner_id: a, term_number: 3, plan: annual, unit: renewal, renewal_price: 90, term_months: 12}
          - {learner_id: a, term_number: 4, plan: annual, unit: renewal, renewal_price: 120, term_months: 12}
    expect:
      rows:
        - {plan: monthly, next_plan: annual, share: 0.5, price: 90, term_months: 12}
