models:
  - name: active_days
    description: >
      One row per learner and day with activity: the day's totals, and the streak and usage stock at its end.
      `completions` and `games` are empty where the log does not say.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: day, description: In the learner's own zone.}
      - {name: sessions, description: The sessions that began on it.}
      - {name: completions, description: Those that were finished.}
      - {name: games, description: Those with a game.}
      - {name: launches, description: The launches on it.}
      - {name: completed_launches, description: Those that were finished.}
      - name: minutes
        description: "The time spent in what began on it. Overlaps count once, and what was left open is cut off."
      - {name: score, description: The mean over its sessions.}
      - {name: mood, description: The mean over its sessions.}
      - {name: difficulty, description: The mean over its sessions.}
      - {name: streak, description: The active days in a row up to and including it.}
      - {name: active_day_number, description: 1 on the learner's first active day.}
      - {name: usage_stock, description: "Each active day adds 1, and the sum halves in `stock_half_life_days`."}
    data_tests:
      - grain:
          name: active_days_grain
          description: No two rows have the same learner and day.
          arguments: {columns: [learner_id, day]}

  - name: visits
    description: >
      One row per visit: activity with short gaps, or a whole day where the log has only dates. `started_at` is UTC and
      `local_started_at` is the clock in the learner's own zone.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: started_at, description: In UTC.}
      - {name: ended_at, description: In UTC. Empty where the log has only dates.}
      - {name: day, description: "The day on which it began, in the learner's own zone."}
      - {name: has_time, description: False where the log has only the date.}
      - {name: local_started_at, description: The start on the learner's own clock.}
      - {name: events, description: The sessions and launches in it.}
    data_tests:
      - grain:
          name: visits_grain
          description: No two rows have the same learner and start.
          arguments: {columns: [learner_id, started_at]}

  - name: interactions
    description: >
      One row per learner and item launched. The totals run to the as-of day, so a split at an earlier day may use only
      the first launch.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: content_id, description: '{{ doc("content_id") }}'}
      - {name: first_launched_at, description: In UTC.}
      - {name: first_launched_on, description: "Its day, in the configured zone."}
      - {name: last_launched_on, description: The day of the latest launch.}
      - {name: launches, description: With repeats.}
      - {name: minutes, description: The sum of the launches' durations.}
      - {name: is_completed, description: Whether any launch was finished.}
    data_tests:
      - grain:
          name: interactions_grain
          description: No two rows have the same learner and item.
          arguments: {columns: [learner_id, content_id]}

  - name: learner_days
    description: >
      One row per learner and day in trial or paid time, in the first fortnight, or within 31 days after activity, up to
      the as-of day. `is_active`, the totals and `has_access` describe the day itself; every other column uses earlier
      days alone. Empty without an activity log.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: day, description: In the learner's own zone.}
      - {name: is_active, description: Whether the day had activity. Empty on the as-of day.}
      - {name: sessions, description: The day's sessions.}
      - {name: launches, description: The day's launches.}
      - {name: minutes, description: The day's time spent.}
      - {name: completions, description: The day's finished sessions.}
      - {name: games, description: The day's sessions with a game.}
      - {name: has_access, description: The learner could use the product on the day.}
      - {name: attendance_7d, description: The share of the 7 days before that were active.}
      - {name: events_7d, description: The sessions and launches of those days.}
      - {name: minutes_7d, description: Their minutes. Empty where the log has no durations.}
      - {name: score_7d, description: The mean of their daily scores.}
      - {name: mood_7d, description: The mean of their daily moods.}
      - {name: difficulty_7d, description: The mean of their daily difficulties.}
      - {name: game_share_7d, description: The share of their active days with a game.}
      - {name: attendance_30d, description: The share of the 30 days before that were active.}
      - {name: events_30d, description: The sessions and launches of those days.}
      - {name: minutes_30d, description: Their minutes. Empty where the log has no durations.}
      - {name: score_30d, description: The mean of their daily scores.}
      - {name: mood_30d, description: The mean of their daily moods.}
      - {name: difficulty_30d, description: The mean of their daily difficulties.}
      - {name: game_share_30d, description: The share of their active days with a game.}
      - {name: past_active_days, description: All earlier active days.}
      - {name: days_since_activity, description: 1 if yesterday was active. Empty before the first activity.}
      - {name: latest_streak, description: The length of the run of days that ended with the last active one.}
      - name: usage_stock
        description: "Each earlier active day adds 1, and the sum halves in `stock_half_life_days`."
      - {name: tenure_days, description: Days since sign-up.}
      - {name: contract_state, description: "Where the learner stood that morning, such as trial, paid or grace."}
      - {name: past_terms, description: The paid terms begun before the day.}
      - {name: paid_until, description: "The end of paid time, as known that morning."}
      - {name: has_asked_to_cancel, description: A request to cancel was known that morning.}
    data_tests:
      - grain:
          name: learner_days_grain
          description: No two rows have the same learner and day.
          arguments: {columns: [learner_id, day]}
      - holds:
          name: learner_days_look_back_only
          description: No feature counts the day itself.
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
