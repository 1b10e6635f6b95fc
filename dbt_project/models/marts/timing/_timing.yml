models:
  - name: return_examples
    description: >
      One row per learner and sampled morning, from the day after their first activity to a week before the as-of day,
      however long they had been idle. `days_to_return` is 0 for activity on that day, and empty if none has come yet.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: days_to_return, description: Days until the next activity.}
    data_tests:
      - grain:
          name: return_examples_grain
          description: No two rows have the same learner and day.
          arguments: {columns: [learner_id, day]}

  - name: return_features
    description: >
      What was known on the morning of each row of `return_examples`, and of every learner with earlier activity on the
      as-of day and 14 days before it. The trends compare the attendance of the learner's program in the last week with
      that in the last four, and in the last 3 days with the same days a week earlier.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: attendance_7d, description: As in `learner_days`.}
      - {name: attendance_30d, description: As in `learner_days`.}
      - {name: events_7d, description: As in `learner_days`.}
      - {name: events_30d, description: As in `learner_days`.}
      - {name: minutes_7d, description: As in `learner_days`.}
      - {name: minutes_30d, description: As in `learner_days`.}
      - {name: score_7d, description: As in `learner_days`.}
      - {name: score_30d, description: As in `learner_days`.}
      - {name: mood_7d, description: As in `learner_days`.}
      - {name: mood_30d, description: As in `learner_days`.}
      - {name: difficulty_7d, description: As in `learner_days`.}
      - {name: difficulty_30d, description: As in `learner_days`.}
      - {name: game_share_7d, description: As in `learner_days`.}
      - {name: game_share_30d, description: As in `learner_days`.}
      - {name: past_active_days, description: As in `learner_days`.}
      - {name: days_since_activity, description: As in `learner_days`.}
      - {name: latest_streak, description: As in `learner_days`.}
      - {name: usage_stock, description: As in `learner_days`.}
      - {name: tenure_days, description: As in `learner_days`.}
      - {name: past_terms, description: As in `learner_days`.}
      - {name: has_asked_to_cancel, description: As in `learner_days`.}
      - {name: days_since_first_activity, description: Days since the first active one.}
      - {name: is_paid, description: The morning was in paid time.}
      - {name: days_to_paid_until, description: Days until the paid time ends.}
      - {name: days_to_trial_end, description: Days until the trial ends.}
      - {name: program_trend_7d, description: The program's attendance in the last week over that in the last four.}
      - {name: program_trend_3d, description: The same for the last 3 days over those a week earlier.}
    data_tests:
      - grain:
          name: return_features_grain
          description: No two rows have the same learner and day.
          arguments: {columns: [learner_id, day]}

unit_tests:
  - name: an_example_looks_ahead_from_a_morning_after_activity
    model: return_examples
    overrides: {vars: {as_of: "2024-03-12", timing_examples: 100}}
    given:
      - input: ref("learners")
        rows: [{learner_id: back}, {learner_id: gone}, {learner_id: new}]
      - input: ref("active_days")
        rows:
          - {learner_id: back, day: 2024-03-01}
          - {learner_id: back, day: 2024-03-03}
          - {learner_id: back, day: 2024-03-11}
          - {learner_id: gone, day: 2024-03-04}
          - {learner_id: new, day: 2024-03-05}
    expect:
      rows:
        - {learner_id: back, day: 2024-03-02, days_to_return: 1}
        - {learner_id: back, day: 2024-03-03, days_to_return: 0}
        - {learner_id: back, day: 2024-03-04, days_to_return: 7}
        - {learner_id: back, day: 2024-03-05, days_to_return: 6}
        - {learner_id: gone, day: 2024-03-05, days_to_return: null}

  - name: everyone_with_earlier_activity_is_scored_now_and_a_fortnight_ago
    model: return_features
    overrides: {vars: {as_of: "2024-03-20"}}
    given:
      - input: ref("learners")
        rows:
          - {learner_id: idle, signed_up_on: 2023-01-01}
          - {learner_id: new, signed_up_on: 2024-03-06}
          - {learner_id: never, signed_up_on: 2023-01-01}
      - input: ref("active_days")
        rows: [{learner_id: idle, day: 2023-03-20}, {learner_id: new, day: 2024-03-06}]
      - input: ref("return_examples")
        rows: [{learner_id: idle, day: 2024-03-06}, {learner_id: new, day: 2024-03-08}]
      - {input: ref("learner_days"), rows: []}
      - {input: ref("contract_states"), rows: []}
    expect:
      rows:
        - {learner_id: idle, day: 2024-03-06, days_since_first_activity: 352}
        - {learner_id: idle, day: 2024-03-20, days_since_first_activity: 366}
        - {learner_id: new, day: 2024-03-08, days_since_first_activity: 2}
        - {learner_id: new, day: 2024-03-20, days_since_first_activity: 14}

  - name: a_trend_counts_the_programs_earlier_days_alone
    model: return_features
    overrides: {vars: {as_of: "2024-03-20"}}
    given:
      - input: ref("learners")
        rows: [{learner_id: a, program: maths}, {learner_id: b, program: maths}, {learner_id: c, program: null}]
      - input: ref("active_days")
        rows:
          - {learner_id: a, day: 2024-03-17}
          - {learner_id: a, day: 2024-03-18}
          - {learner_id: b, day: 2024-03-19}
          - {learner_id: c, day: 2024-03-11}
      - input: ref("return_examples")
        rows: [{learner_id: a, day: 2024-03-18}]
      - {input: ref("learner_days"), rows: []}
      - {input: ref("contract_states"), rows: []}
    expect:
      rows:
        - {learner_id: a, day: 2024-03-18, program_trend_3d: 1.1}
        - {learner_id: a, day: 2024-03-20, program_trend_3d: 1.3}
        - {learner_id: b, day: 2024-03-20, program_trend_3d: 1.3}
        - {learner_id: c, day: 2024-03-20, program_trend_3d: 0.90909091}
