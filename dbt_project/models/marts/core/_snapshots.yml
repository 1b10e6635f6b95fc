models:
  - name: household_snapshots
    description: One row per learner with siblings and snapshot day, with what the siblings were known to have done.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: siblings, description: The others in the household who had signed up.}
      - {name: sibling_cancellations_90d, description: Their requests to cancel in the 90 days before.}
      - {name: sibling_churns_90d, description: Their churns that became known in those days.}
    data_tests:
      - grain: {name: household_snapshots_grain, arguments: {columns: [learner_id, day]}}

  - name: learner_snapshots
    description: >
      One row per learner and weekly snapshot day, with what was known that morning. The as-of day has every learner;
      earlier days have those in a trial, in an undecided spell, or active in the 90 days before.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: tenure_days, description: Days since sign-up.}
      - {name: attendance_7d, description: The share of the 7 days before that were active.}
      - {name: events_7d, description: The sessions and launches of those days.}
      - {name: minutes_7d, description: Their minutes. Empty where the log has no durations.}
      - {name: score_7d, description: The mean of their daily scores.}
      - {name: mood_7d, description: The mean of their daily moods.}
      - {name: difficulty_7d, description: The mean of their daily difficulties.}
      - {name: game_share_7d, description: The share of their active days with a game.}
      - {name: attendance_30d, description: The share of the 30 days before that were active.}
      - {name: events_30d, description: The sessions and launches of those days.}
      - {name: minutes_30d, description: Their minutes. Empty where the log has no durations.}
      - {name: score_30d, description: The mean of their daily scores.}
      - {name: mood_30d, description: The mean of their daily moods.}
      - {name: difficulty_30d, description: The mean of their daily difficulties.}
      - {name: game_share_30d, description: The share of their active days with a game.}
      - {name: past_active_days, description: All earlier active days.}
      - {name: days_since_activity, description: 1 if yesterday was active. Empty before the first activity.}
      - {name: latest_streak, description: The length of the run of days that ended with the last active one.}
      - {name: usage_stock, description: "Each earlier active day adds 1, and the sum halves in `stock_half_life_days`."}
      - {name: contract_state, description: "Where the learner stood that morning, such as trial, paid or grace."}
      - {name: past_terms, description: The paid terms begun before the day.}
      - {name: trial_until, description: The end of a trial that contracts has as a row.}
      - {name: term_number, description: The main term that reaches furthest.}
      - {name: spell_number, description: "The spell's place among the learner's spells, from 1."}
      - {name: plan, description: That term's plan.}
      - {name: price, description: That term's price.}
      - {name: auto_renew, description: Empty unless the setting features.auto_renew_is_as_bought vouches for it.}
      - {name: term_starts_on, description: That term's first day.}
      - {name: term_ends_on, description: That term's scheduled end.}
      - {name: cancel_requested_on, description: The day of a request to cancel that term.}
      - {name: paid_until, description: "The end of paid time, as known that morning."}
      - {name: renews, description: The term that ends then renews.}
      - {name: is_paused, description: The main subscription is paused.}
      - {name: siblings, description: The others in the household who had signed up.}
      - {name: sibling_cancellations_90d, description: Their requests to cancel in the 90 days before.}
      - {name: sibling_churns_90d, description: Their churns that became known in those days.}
    data_tests:
      - grain: {name: learner_snapshots_grain, arguments: {columns: [learner_id, day]}}

  - name: snapshot_labels
    description: One row per past row of `learner_snapshots`, with what happened next. A label is empty until it is known.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: is_active_7d, description: The learner was active in the 7 days from this one.}
      - {name: has_left_30d, description: The spell ended in churn in the 30 days from this one.}
      - {name: has_not_renewed, description: The spell ended with the paid time that was known that morning.}
    data_tests:
      - grain: {name: snapshot_labels_grain, arguments: {columns: [learner_id, day]}}

  - name: new_learner_labels
    description: One row per learner, who has churned if days 8 to 14 had no activity. Empty until day 14 is over.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: signed_up_on, description: The day of sign-up.}
      - {name: has_churned, description: Days 8 to 14 had no activity.}
    data_tests:
      - grain: {name: new_learner_labels_grain, arguments: {columns: [learner_id]}}

unit_tests:
  - name: a_cancellation_reaches_the_siblings_the_next_morning
    model: household_snapshots
    given:
      - input: ref('learners')
        rows:
          - {learner_id: a, household_id: h, signed_up_on: 2024-01-01}
          - {learner_id: b, household_id: h, signed_up_on: 2024-01-01}
          - {learner_id: only_child, household_id: i, signed_up_on: 2024-01-01}
      - input: ref('contract_terms')
        rows: [{learner_id: a, cancel_requested_on: 2024-03-01}]
      - input: ref('spells')
        rows: []
      - input: ref('int_snapshot_days')
        rows: [{day: 2024-03-01}, {day: 2024-03-02}]
    expect:
      rows:
        - {learner_id: a, day: 2024-03-01, sibling_cancellations_90d: 0}
        - {learner_id: a, day: 2024-03-02, sibling_cancellations_90d: 0}
        - {learner_id: b, day: 2024-03-01, sibling_cancellations_90d: 0}
        - {learner_id: b, day: 2024-03-02, sibling_cancellations_90d: 1}
