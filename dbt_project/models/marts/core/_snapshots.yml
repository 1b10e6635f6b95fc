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
    config: {tags: [cohort]}
    data_tests:
      - grain: {name: new_learner_labels_grain, arguments: {columns: [learner_id]}}
