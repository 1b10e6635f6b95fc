models:
  - name: household_snapshots
    description: One row per learner with siblings and snapshot day, with what the siblings were known to have done.
    data_tests:
      - grain: {name: household_snapshots_grain, arguments: {columns: [learner_id, day]}}

  - name: learner_snapshots
    description: >
      One row per learner and weekly snapshot day, with what was known that morning. The as-of day has every learner;
      earlier days have those in a trial, in an undecided spell, or active in the 90 days before.
    data_tests:
      - grain: {name: learner_snapshots_grain, arguments: {columns: [learner_id, day]}}

  - name: snapshot_labels
    description: One row per past row of `learner_snapshots`, with what happened next. A label is empty until it is known.
    data_tests:
      - grain: {name: snapshot_labels_grain, arguments: {columns: [learner_id, day]}}

  - name: new_learner_labels
    description: One row per learner, who has churned if days 8 to 14 had no activity. Empty until day 14 is over.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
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
