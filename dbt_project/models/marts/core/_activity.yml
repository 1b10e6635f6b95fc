models:
  - name: active_days
    description: >
      One row per learner and day with activity: the day's totals, and the streak and usage stock at its end.
      `completions` and `games` are empty where the log does not say.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    data_tests:
      - grain: {name: active_days_grain, arguments: {columns: [learner_id, day]}}

  - name: visits
    description: >
      One row per visit: activity with short gaps, or a whole day where the log has only dates. `started_at` is UTC and
      `local_started_at` is the clock in the learner's own zone.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    data_tests:
      - grain: {name: visits_grain, arguments: {columns: [learner_id, started_at]}}

  - name: interactions
    description: >
      One row per learner and item launched. The totals run to the as-of day, so a split at an earlier day may use only
      the first launch.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    data_tests:
      - grain: {name: interactions_grain, arguments: {columns: [learner_id, content_id]}}

  - name: learner_days
    description: >
      One row per learner and day in trial or paid time, in the first fortnight, or within 31 days after activity, up to
      the as-of day. `is_active`, the totals and `has_access` describe the day itself; every other column uses earlier
      days alone. Empty without an activity log.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    data_tests:
      - grain: {name: learner_days_grain, arguments: {columns: [learner_id, day]}}
      - holds:
          name: learner_days_look_back_only
          arguments:
            condition: days_since_activity >= 1 and (attendance_7d > 0) = (days_since_activity <= 7)

unit_tests:
  - name: a_long_session_holds_its_visit_together
    model: visits
    given:
      - input: ref('int_cohort_learners')
        rows: [{learner_id: a, timezone: Asia/Tokyo}]
      - input: ref('int_activity')
        rows:
          - {learner_id: a, started_at: "2024-01-01 10:00:00", ended_at: "2024-01-01 12:00:00", has_time: true}
          - {learner_id: a, started_at: "2024-01-01 10:05:00", has_time: true}
          - {learner_id: a, started_at: "2024-01-01 12:20:00", has_time: true}
          - {learner_id: a, started_at: "2024-01-02 00:00:00", day: 2024-01-02, has_time: false}
          - {learner_id: a, started_at: "2024-01-02 00:00:00", day: 2024-01-02, has_time: false}
    expect:
      rows:
        - {day: 2024-01-01, events: 3, local_started_at: "2024-01-01 19:00:00"}
        - {day: 2024-01-02, events: 2, local_started_at: null}
