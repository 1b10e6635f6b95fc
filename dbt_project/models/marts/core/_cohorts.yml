models:
  - name: cohorts
    description: >
      One row per cohort, with a fingerprint of its learners' own rows. `changes_until` is the as-of day or, if earlier,
      the day by which every window, trial and grace period of those rows had run out. A cohort whose row is unchanged
      is not rebuilt in the models whose `depends_on_day` is `never` or `until_immutable`.
    columns:
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: learners, description: How many learners it has.}
      - {name: input_rows, description: How many rows of the input are theirs.}
      - {name: fingerprint, description: A hash of its learners' own rows.}
      - {name: changes_until, description: "From this day on, a new as-of day changes none of its immutable partitions."}
    data_tests:
      - grain: {name: cohorts_grain, arguments: {columns: [cohort]}}
