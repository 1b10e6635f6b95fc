models:
  - name: friend_days
    description: >
      One row per learner and day of their first fortnights on which they have a friend, with their network as it stood
      at the end of that day. The core is the best-connected share of those who had a friend by then.

  - name: new_learner_days
    description: >
      One row per learner and day of their first fortnights with activity or a friend; every series is zero on the other
      days. The day of sign-up is day 1.
    data_tests:
      - grain: {name: new_learner_days_grain, arguments: {columns: [learner_id, day_number]}}
      - holds: {name: network_shares_are_shares, arguments: {condition: friend_density <= 1 and core_share <= 1}}

unit_tests:
  - name: a_network_is_taken_as_of_each_day
    model: friend_days
    overrides: {vars: {as_of: "2024-01-04", segments_fortnights: 1, segments_core_share: 0.25}}
    given:
      - input: ref('learners')
        rows: [{learner_id: a, signed_up_on: 2024-01-01}]
      - input: ref('stg_links')
        rows:
          - {learner_id: a, other_id: b, created_on: 2024-01-01}
          - {learner_id: a, other_id: c, created_on: 2024-01-02}
          - {learner_id: b, other_id: c, created_on: 2024-01-03}
          - {learner_id: b, other_id: d, created_on: 2024-01-03}
    expect:
      rows:
        - {day: 2024-01-01, friends: 1, friend_density: 0, core_share: 0}
        - {day: 2024-01-02, friends: 2, friend_density: 0, core_share: 0}
        - {day: 2024-01-03, friends: 2, friend_density: 1, core_share: 0.5}

  - name: series_start_on_the_day_of_sign_up
    model: new_learner_days
    overrides: {vars: {segments_fortnights: 1}}
    given:
      - input: ref('learners')
        rows: [{learner_id: a, signed_up_on: 2024-01-02}]
      - input: ref('active_days')
        rows:
          - {learner_id: a, day: 2024-01-01, sessions: 9}
          - {learner_id: a, day: 2024-01-02, sessions: 2}
          - {learner_id: a, day: 2024-01-15, sessions: 3}
          - {learner_id: a, day: 2024-01-16, sessions: 9}
      - input: ref('friend_days')
        rows: [{learner_id: a, day: 2024-01-03, friends: 1}]
    expect:
      rows:
        - {day_number: 1, active: 1, sessions: 2, friends: 0}
        - {day_number: 2, active: 0, sessions: 0, friends: 1}
        - {day_number: 14, active: 1, sessions: 3, friends: 0}
