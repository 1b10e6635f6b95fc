models:
  - name: int_activity
    description: One row per session or launch.
  - name: int_classmates
    description: One row per course and learner now in it, with the class that the learner is compared with.
  - name: int_cohort_learners
    description: One row per learner in the cohorts being built. Joining it is what limits a model to those cohorts.
    config: {tags: [cohort], meta: {depends_on_day: never}}
  - name: int_snapshot_days
    description: One row per snapshot day, which are the as-of day and the same weekday in earlier weeks.
