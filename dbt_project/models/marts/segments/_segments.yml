models:
  - name: friend_days
    description: >
      One row per learner and day of their first fortnights on which they have a friend, with their network as it stood
      at the end of that day. The core is the best-connected share of those who had a friend by then.

  - name: new_learner_days
    description: >
      One row per learner and day of their first fortnights with activity or a friend; every series is zero on the other
      days. The day of sign-up is day 1.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day_number, description: The day of sign-up is 1.}
      - {name: active, description: 1 on a day with activity.}
      - {name: sessions, description: The day's sessions.}
      - {name: completions, description: The day's finished sessions.}
      - {name: games, description: The day's sessions with a game.}
      - {name: launches, description: The day's launches.}
      - {name: completed_launches, description: The day's finished launches.}
      - {name: minutes, description: The day's minutes.}
      - {name: friends, description: The learners linked with in either direction.}
      - {name: friend_density, description: The share of possible links among those friends that exist.}
      - {name: core_share, description: The share of friends in the network's core.}
    data_tests:
      - grain:
          name: new_learner_days_grain
          description: No two rows have the same learner and day number.
          arguments: {columns: [learner_id, day_number]}
      - holds:
          name: network_shares_are_shares
          description: No share of a network is above 1.
          arguments: {condition: friend_density <= 1 and core_share <= 1}

  - name: new_learner_outcomes
    description: >
      One row per learner, with what they did after their first 14 days. An outcome is empty until its days are over for
      the learner, however early it happened.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: has_stayed, description: Whether they were active on any of days 15 to 42.}
      - name: has_bought
        description: Whether they first paid on one of days 15 to 60. Empty for those who had paid by day 14.
      - name: has_renewed
        description: Whether they renewed the first term that fell due after day 14. Empty until that is decided.
    data_tests:
      - grain:
          name: new_learner_outcomes_grain
          description: Each learner has one row.
          arguments: {columns: [learner_id]}

unit_tests:
  - name: later_outcomes_lie_after_the_first_fortnight
    model: new_learner_outcomes
    overrides: {vars: {as_of: "2024-06-01", has_contracts: true}}
    given:
      - input: ref('learners')
        rows:
          - {learner_id: early, signed_up_on: 2024-01-01}
          - {learner_id: later, signed_up_on: 2024-01-01}
          - {learner_id: never, signed_up_on: 2024-01-01}
          - {learner_id: young, signed_up_on: 2024-05-01}
      - input: ref('active_days')
        rows:
          - {learner_id: early, day: 2024-01-14}
          - {learner_id: later, day: 2024-01-15}
          - {learner_id: never, day: 2024-02-12}
          - {learner_id: young, day: 2024-05-20}
      - input: ref('spells')
        rows:
          - {learner_id: early, starts_on: 2024-01-14}
          - {learner_id: later, starts_on: 2024-01-15}
          - {learner_id: young, starts_on: 2024-05-20}
      - input: ref('renewal_decisions')
        rows:
          - {learner_id: early, due_on: 2024-02-14, has_renewed: true}
          - {learner_id: early, due_on: 2024-03-14, has_renewed: false}
          - {learner_id: later, due_on: 2024-02-15, has_renewed: false}
    expect:
      rows:
        - {learner_id: early, has_stayed: false, has_bought: null, has_renewed: true}
        - {learner_id: later, has_stayed: true, has_bought: true, has_renewed: false}
        - {learner_id: never, has_stayed: false, has_bought: false, has_renewed: null}
        - {learner_id: young, has_stayed: null, has_bought: null, has_renewed: null}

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
