models:
  - name: study_learners
    description: One row per learner whom the `habits.study_` settings keep. An unknown age is kept, and stays unknown.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
    data_tests:
      - grain:
          name: study_learners_grain
          description: No two rows have the same learner.
          arguments: {columns: [learner_id]}

  - name: trial_counts
    description: One row per year, program and length of trial, over all learners.
    config: {meta: {output_needs: learners with `trial_ends_at`}}
    columns:
      - {name: year, description: The year in which the trials began.}
      - {name: program, description: The learners' program.}
      - {name: length_days, description: The trials' length.}
      - {name: trials, description: How many there were.}
    data_tests:
      - grain:
          name: trial_counts_grain
          description: No two rows have the same year, program and length days.
          arguments: {columns: [year, program, length_days]}

  - name: subscription_counts
    description: One row per year and plan, with the spells that began on it, over all learners.
    config: {meta: {output_needs: contracts}}
    columns:
      - {name: year, description: The year in which the spells began.}
      - {name: plan, description: Their first plan.}
      - {name: new_subscriptions, description: Those that were a learner's first.}
      - {name: reactivations, description: The others.}
    data_tests:
      - grain:
          name: subscription_counts_grain
          description: No two rows have the same year and plan.
          arguments: {columns: [year, plan]}

  - name: trial_usage_by_plan
    description: >
      One row per plan that the study's learners first bought, empty for none, with the mean and standard deviation of
      their use of the trial. A trial counts once its grace period has passed.
    config: {meta: {output_needs: trials whose grace period has passed}}
    columns:
      - {name: plan, description: The plan first bought. Empty for none.}
      - {name: learners, description: How many learners there are.}
      - {name: mean_active_days, description: The mean of active days in the trial.}
      - {name: sd_active_days, description: Its standard deviation.}
      - {name: mean_active_days_week_1, description: The mean of active days in its first week.}
      - {name: sd_active_days_week_1, description: Its standard deviation.}
      - {name: mean_active_days_week_2, description: The mean of active days in its second week.}
      - {name: sd_active_days_week_2, description: Its standard deviation.}
      - {name: mean_weekly_change, description: The mean of the change between those weeks.}
      - {name: sd_weekly_change, description: Its standard deviation.}
      - {name: mean_sessions, description: The mean of sessions in the trial.}
      - {name: sd_sessions, description: Its standard deviation.}
      - {name: mean_games, description: The mean of games in the trial.}
      - {name: sd_games, description: Its standard deviation.}
      - {name: mean_terms, description: The mean of the terms paid since.}
      - {name: sd_terms, description: Its standard deviation.}
      - {name: mean_price, description: The mean of a learner's mean price.}
      - {name: sd_price, description: Its standard deviation.}
      - {name: mean_days_to_subscribe, description: The mean of the days from sign-up to buying.}
      - {name: sd_days_to_subscribe, description: Its standard deviation.}
    data_tests:
      - grain:
          name: trial_usage_by_plan_grain
          description: No two rows have the same plan.
          arguments: {columns: [plan]}

  - name: trial_day_correlations
    description: >
      One row per pair of the first 31 trial days with any use, over the study's finished trials of the commonest
      length. The correlation is empty for a day on which everyone was active.
    config: {meta: {output_needs: finished trials with activity}}
    columns:
      - {name: trial_day, description: A day of the trial; sign-up is day 1.}
      - {name: other_day, description: Another.}
      - {name: correlation, description: That of being active on the two.}
    data_tests:
      - grain:
          name: trial_day_correlations_grain
          description: No two rows have the same trial day and other day.
          arguments: {columns: [trial_day, other_day]}

  - name: contract_attendance
    description: One row per first plan and week 1 to 52 of the first spell, with the share of paid days that were active.
    config: {meta: {output_needs: contracts and activity}}
    columns:
      - {name: plan, description: The first spell's first plan.}
      - {name: week, description: The week of that spell.}
      - {name: learners, description: Those who had paid time in it.}
      - {name: days, description: Their paid days.}
      - {name: attendance, description: The share of those with activity.}
    data_tests:
      - grain:
          name: contract_attendance_grain
          description: No two rows have the same plan and week.
          arguments: {columns: [plan, week]}

  - name: weekly_hours
    description: One row per weekday and local hour, in and outside paid time, with the visits of the study's learners.
    config: {meta: {output_needs: activity with clock times}}
    columns:
      - {name: is_paid, description: The visits fell in paid time.}
      - {name: weekday, description: 1 is Monday.}
      - {name: hour, description: The hour in the learner's own zone.}
      - {name: visits, description: The visits that began in it.}
    data_tests:
      - grain:
          name: weekly_hours_grain
          description: No two rows have the same is paid, weekday and hour.
          arguments: {columns: [is_paid, weekday, hour]}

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
