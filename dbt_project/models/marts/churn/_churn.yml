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
