models:
  - name: study_learners
    description: One row per learner whom the `habits.study_` settings keep. An unknown age is kept, and stays unknown.
    data_tests:
      - grain: {name: study_learners_grain, arguments: {columns: [learner_id]}}

  - name: trial_counts
    description: One row per year, program and length of trial, over all learners.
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

unit_tests:
  - name: the_sample_rules_keep_an_unknown_age
    model: study_learners
    overrides:
      vars: {habits_study_trial_days: 15, habits_study_single_child: true, habits_study_min_age: 4, habits_study_max_age: 14}
    given:
      - input: ref('learners')
        rows:
          - {learner_id: kept, signed_up_on: 2024-01-01, trial_ends_on: 2024-01-16, age: 14, household_id: h}
          - {learner_id: no_age, signed_up_on: 2024-01-01, trial_ends_on: 2024-01-16}
          - {learner_id: older, signed_up_on: 2024-01-01, trial_ends_on: 2024-01-16, age: 15}
          - {learner_id: sibling, signed_up_on: 2024-01-01, trial_ends_on: 2024-01-16, household_id: i}
          - {learner_id: sibling_with_a_week, signed_up_on: 2024-01-01, trial_ends_on: 2024-01-08, household_id: i}
          - {learner_id: a_week, signed_up_on: 2024-01-01, trial_ends_on: 2024-01-08}
    expect:
      rows: [{learner_id: kept}, {learner_id: no_age}]

  - name: attendance_counts_the_paid_days_of_the_first_spell
    model: contract_attendance
    overrides: {vars: {as_of: "2024-06-01"}}
    given:
      - input: ref('study_learners')
        rows: [{learner_id: a}]
      - input: ref('spells')
        rows: [{learner_id: a, spell_number: 1, first_plan: monthly, starts_on: 2024-01-01, paid_until: 2024-02-01}]
      - input: ref('learner_days')
        rows:
          - {learner_id: a, day: 2024-01-01, has_access: true, is_active: true}
          - {learner_id: a, day: 2024-01-07, has_access: true, is_active: false}
          - {learner_id: a, day: 2024-01-08, has_access: true, is_active: true}
          - {learner_id: a, day: 2024-02-01, has_access: true, is_active: true}
    expect:
      rows:
        - {week: 1, days: 2, attendance: 0.5}
        - {week: 2, days: 1, attendance: 1.0}
