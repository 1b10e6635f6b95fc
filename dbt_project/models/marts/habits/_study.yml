models:
  - name: study_learners
    description: One row per learner whom the `habits.study_` settings keep. An unknown age is kept, and stays unknown.
    data_tests:
      - grain: {name: study_learners_grain, arguments: {columns: [learner_id]}}

  - name: trial_counts
    description: One row per year, programme and length of trial, over all learners.
    config: {meta: {output_needs: learners with `trial_ends_at`}}
    data_tests:
      - grain: {name: trial_counts_grain, arguments: {columns: [year, program, length_days]}}

  - name: subscription_counts
    description: One row per year and plan, with the spells that began on it, over all learners.
    config: {meta: {output_needs: contracts}}
    data_tests:
      - grain: {name: subscription_counts_grain, arguments: {columns: [year, plan]}}

  - name: trial_usage_by_plan
    description: >
      One row per plan that the study's learners first bought, empty for none, with the mean and standard deviation of
      their use of the trial. A trial counts once its grace period has passed.
    config: {meta: {output_needs: trials whose grace period has passed}}
    data_tests:
      - grain: {name: trial_usage_by_plan_grain, arguments: {columns: [plan]}}

  - name: trial_day_correlations
    description: >
      One row per pair of the first 31 trial days with any use, over the study's finished trials of the commonest
      length. The correlation is empty for a day on which everyone was active.
    config: {meta: {output_needs: finished trials with activity}}
    data_tests:
      - grain: {name: trial_day_correlations_grain, arguments: {columns: [trial_day, other_day]}}

  - name: contract_attendance
    description: One row per first plan and week 1 to 52 of the first spell, with the share of paid days that were active.
    config: {meta: {output_needs: contracts and activity}}
    data_tests:
      - grain: {name: contract_attendance_grain, arguments: {columns: [plan, week]}}

  - name: weekly_hours
    description: One row per weekday and local hour, in and outside paid time, with the visits of the study's learners.
    config: {meta: {output_needs: activity with clock times}}
    data_tests:
      - grain: {name: weekly_hours_grain, arguments: {columns: [is_paid, weekday, hour]}}
