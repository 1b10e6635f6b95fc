models:
  - name: new_learner_snapshots
    description: One row per learner and each of the seven mornings after sign-up, with what was known that morning.
    data_tests:
      - grain: {name: new_learner_snapshots_grain, arguments: {columns: [learner_id, day]}}

  - name: subscriber_snapshots
    description: >
      The rows of `learner_snapshots` in a trial or an undecided spell, with trends, the history of the contract, and a
      comparison with peers: those on the same plan that day and, for a fixed term, with the same last day.
    data_tests:
      - grain: {name: subscriber_snapshots_grain, arguments: {columns: [learner_id, day]}}

unit_tests:
  - name: peers_share_a_plan_and_a_last_day
    model: subscriber_snapshots
    given:
      - input: ref('learner_snapshots')
        format: csv
        rows: |
          learner_id,day,contract_state,plan,renews,term_ends_on,events_30d
          a,2024-03-01,paid,course,false,2024-06-01,0
          b,2024-03-01,paid,course,false,2024-06-01,0
          c,2024-03-01,paid,course,false,2024-06-01,4
          d,2024-03-01,paid,course,false,2024-06-01,8
          e,2024-03-01,paid,course,false,2024-12-01,1
          f,2024-03-01,lapsed,course,false,2024-06-01,99
      - input: ref('learners')
        rows: [{learner_id: a}, {learner_id: b}, {learner_id: c}, {learner_id: d}, {learner_id: e}, {learner_id: f}]
      - input: ref('active_days')
        rows:
          - {learner_id: d, day: 2024-02-15, sessions: 3, launches: 0}
          - {learner_id: d, day: 2024-02-16, sessions: 5, launches: 0}
          - {learner_id: d, day: 2024-03-01, sessions: 50, launches: 0}
      - {input: ref('interactions'), rows: []}
      - {input: ref('contract_terms'), rows: []}
    expect:
      rows:
        - {learner_id: a, events_30d_rank: 0.25, peer_events_30d: 3, events_14d: 0, events_total: 0}
        - {learner_id: b, events_30d_rank: 0.25, peer_events_30d: 3, events_14d: 0, events_total: 0}
        - {learner_id: c, events_30d_rank: 0.625, peer_events_30d: 3, events_14d: 0, events_total: 0}
        - {learner_id: d, events_30d_rank: 0.875, peer_events_30d: 3, events_14d: 5, events_total: 8}
        - {learner_id: e, events_30d_rank: 0.5, peer_events_30d: 1, events_14d: 0, events_total: 0}

  - name: a_new_learners_morning_sums_the_days_before
    model: new_learner_snapshots
    given:
      - input: ref('learner_days')
        rows:
          - {learner_id: a, day: 2024-01-01, tenure_days: 0}
          - {learner_id: a, day: 2024-01-02, tenure_days: 1}
          - {learner_id: a, day: 2024-01-03, tenure_days: 2}
      - input: ref('new_learner_days')
        rows:
          - {learner_id: a, day_number: 1, sessions: 2}
          - {learner_id: a, day_number: 2, sessions: 3, friends: 1}
          - {learner_id: a, day_number: 3, sessions: 50, friends: 9}
      - input: ref('learners')
        rows: [{learner_id: a, signed_up_on: 2024-01-01}]
      - {input: ref('interactions'), rows: []}
      - {input: ref('visits'), rows: []}
      - {input: ref('contract_states'), rows: []}
    expect:
      rows:
        - {days_observed: 1, sessions_last_day: 2, sessions_total: 2, friends: 0}
        - {days_observed: 2, sessions_last_day: 3, sessions_total: 5, friends: 1}
