models:
  - name: cohorts
    description: >
      One row per cohort, with a fingerprint of its learners' own rows. `changes_until` is the as-of day or, if earlier,
      the day by which every window, trial and grace period of those rows had run out. A cohort whose row is unchanged
      is not rebuilt.
    config:
      meta:
        # These read the as-of day, but give the same rows for every day from `changes_until`. Any other cohort model
        # that reads it is rebuilt each day.
        come_to_rest:
          [contract_states, contract_terms, learner_days, new_learner_labels, renewal_decisions, spells, trial_summaries]
    data_tests:
      - grain: {name: cohorts_grain, arguments: {columns: [cohort]}}
