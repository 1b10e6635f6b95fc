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
