models:
  - name: new_learner_snapshots
    description: One row per learner and each of the seven mornings after sign-up, with what was known that morning.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: days_observed, description: Days since sign-up from 1 to 7.}
      - {name: days_since_activity, description: As in `learner_days`.}
      - {name: latest_streak, description: As in `learner_days`.}
      - {name: contract_state, description: As in `learner_days`.}
      - {name: score_7d, description: As in `learner_days`.}
      - {name: mood_7d, description: As in `learner_days`.}
      - {name: difficulty_7d, description: As in `learner_days`.}
      - {name: has_asked_to_cancel, description: As in `learner_days`.}
      - {name: sign_up_weekday, description: 1 is Monday.}
      - {name: age, description: As in `learners`.}
      - {name: program, description: As in `learners`.}
      - {name: country, description: As in `learners`.}
      - {name: plan, description: The plan paid for that morning.}
      - {name: hours_since_visit, description: Since the last visit with a clock time began.}
      - {name: active_last_day, description: Yesterday's active days.}
      - {name: active_3d, description: Those of the last 3 days.}
      - {name: active_total, description: Those since sign-up.}
      - {name: sessions_last_day, description: Yesterday's sessions.}
      - {name: sessions_3d, description: Those of the last 3 days.}
      - {name: sessions_total, description: Those since sign-up.}
      - {name: completions_last_day, description: Yesterday's finished sessions.}
      - {name: completions_3d, description: Those of the last 3 days.}
      - {name: completions_total, description: Those since sign-up.}
      - {name: games_last_day, description: Yesterday's sessions with a game.}
      - {name: games_3d, description: Those of the last 3 days.}
      - {name: games_total, description: Those since sign-up.}
      - {name: launches_last_day, description: Yesterday's launches.}
      - {name: launches_3d, description: Those of the last 3 days.}
      - {name: launches_total, description: Those since sign-up.}
      - {name: completed_launches_last_day, description: Yesterday's finished launches.}
      - {name: completed_launches_3d, description: Those of the last 3 days.}
      - {name: completed_launches_total, description: Those since sign-up.}
      - {name: minutes_last_day, description: Yesterday's minutes.}
      - {name: minutes_3d, description: Those of the last 3 days.}
      - {name: minutes_total, description: Those since sign-up.}
      - {name: visits_last_day, description: Yesterday's visits.}
      - {name: visits_3d, description: Those of the last 3 days.}
      - {name: visits_total, description: Those since sign-up.}
      - {name: new_items_last_day, description: Yesterday's items first launched.}
      - {name: new_items_3d, description: Those of the last 3 days.}
      - {name: new_items_total, description: Those since sign-up.}
      - {name: friends, description: The learners linked with in either direction.}
      - {name: friend_density, description: The share of possible links among those friends that exist.}
      - {name: core_share, description: The share of friends in the network's core.}
      - {name: new_friends_last_day, description: The friends gained yesterday.}
      - {name: new_friends_3d, description: Those gained in the last 3 days.}
    data_tests:
      - grain:
          name: new_learner_snapshots_grain
          description: No two rows have the same learner and day.
          arguments: {columns: [learner_id, day]}

  - name: subscriber_snapshots
    description: >
      The rows of `learner_snapshots` in a trial or an undecided spell, with trends, the history of the contract, and a
      comparison with peers: those on the same plan that day and, for a fixed term, with the same last day.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: attendance_7d, description: As in `learner_snapshots`.}
      - {name: attendance_30d, description: As in `learner_snapshots`.}
      - {name: events_7d, description: As in `learner_snapshots`.}
      - {name: events_30d, description: As in `learner_snapshots`.}
      - {name: minutes_7d, description: As in `learner_snapshots`.}
      - {name: minutes_30d, description: As in `learner_snapshots`.}
      - {name: score_7d, description: As in `learner_snapshots`.}
      - {name: score_30d, description: As in `learner_snapshots`.}
      - {name: mood_7d, description: As in `learner_snapshots`.}
      - {name: mood_30d, description: As in `learner_snapshots`.}
      - {name: difficulty_7d, description: As in `learner_snapshots`.}
      - {name: difficulty_30d, description: As in `learner_snapshots`.}
      - {name: game_share_7d, description: As in `learner_snapshots`.}
      - {name: game_share_30d, description: As in `learner_snapshots`.}
      - {name: past_active_days, description: As in `learner_snapshots`.}
      - {name: days_since_activity, description: As in `learner_snapshots`.}
      - {name: latest_streak, description: As in `learner_snapshots`.}
      - {name: usage_stock, description: As in `learner_snapshots`.}
      - {name: tenure_days, description: As in `learner_snapshots`.}
      - {name: contract_state, description: As in `learner_snapshots`.}
      - {name: past_terms, description: As in `learner_snapshots`.}
      - {name: trial_until, description: As in `learner_snapshots`.}
      - {name: spell_number, description: As in `learner_snapshots`.}
      - {name: plan, description: As in `learner_snapshots`.}
      - {name: price, description: As in `learner_snapshots`.}
      - {name: renews, description: As in `learner_snapshots`.}
      - {name: auto_renew, description: As in `learner_snapshots`.}
      - {name: paid_until, description: As in `learner_snapshots`.}
      - {name: is_paused, description: As in `learner_snapshots`.}
      - {name: siblings, description: As in `learner_snapshots`.}
      - {name: sibling_cancellations_90d, description: As in `learner_snapshots`.}
      - {name: sibling_churns_90d, description: As in `learner_snapshots`.}
      - {name: age, description: As in `learners`.}
      - {name: program, description: As in `learners`.}
      - {name: country, description: As in `learners`.}
      - {name: trial_ends_on, description: The first day after the trial. Empty outside one.}
      - {name: days_left, description: Until the trial or the paid time ends; negative in the grace period.}
      - {name: term_days, description: The length of the current term.}
      - {name: spell_days, description: Days since the spell began.}
      - {name: terms_in_spell, description: The current term's number in the spell.}
      - {name: days_late, description: From the end of the term before to the start of this one.}
      - {name: has_changed_plan, description: The term before was on another plan.}
      - {name: price_change, description: The price over that of the term before on the same plan.}
      - {name: has_asked_to_cancel, description: A request to cancel was known that morning.}
      - {name: days_since_request, description: Days since that request.}
      - {name: active_days_total, description: All active days so far.}
      - {name: active_days_14d, description: Those of the last 14 days.}
      - {name: active_days_trend, description: The log of those of the last 30 days over the 30 before.}
      - {name: events_total, description: All sessions and launches so far.}
      - {name: events_14d, description: Those of the last 14 days.}
      - {name: events_trend, description: The log of those of the last 30 days over the 30 before.}
      - {name: new_items_total, description: All items first launched so far.}
      - {name: new_items_14d, description: Those of the last 14 days.}
      - {name: new_items_trend, description: The log of those of the last 30 days over the 30 before.}
      - {name: active_days_month_before, description: The active days from 60 to 31 days ago.}
      - {name: attendance_trend, description: "`attendance_7d` less `attendance_30d`."}
      - {name: days_since_activity_rank, description: The rank of `days_since_activity` among peers from 0 to 1.}
      - {name: attendance_7d_rank, description: The rank of `attendance_7d` among peers from 0 to 1.}
      - {name: attendance_30d_rank, description: The rank of `attendance_30d` among peers from 0 to 1.}
      - {name: events_7d_rank, description: The rank of `events_7d` among peers from 0 to 1.}
      - {name: events_30d_rank, description: The rank of `events_30d` among peers from 0 to 1.}
      - {name: events_total_rank, description: The rank of `events_total` among peers from 0 to 1.}
      - {name: active_days_total_rank, description: The rank of `active_days_total` among peers from 0 to 1.}
      - {name: new_items_14d_rank, description: The rank of `new_items_14d` among peers from 0 to 1.}
      - {name: new_items_total_rank, description: The rank of `new_items_total` among peers from 0 to 1.}
      - {name: tenure_days_rank, description: The rank of `tenure_days` among peers from 0 to 1.}
      - {name: peer_attendance_7d, description: The peers' mean of `attendance_7d`.}
      - {name: peer_attendance_30d, description: The peers' mean of `attendance_30d`.}
      - {name: peer_events_7d, description: The peers' mean of `events_7d`.}
      - {name: peer_events_30d, description: The peers' mean of `events_30d`.}
      - {name: peer_active_days_total, description: The peers' mean of `active_days_total`.}
      - {name: peer_new_items_14d, description: The peers' mean of `new_items_14d`.}
      - {name: events_7d_to_peers, description: "`events_7d` over the peers' mean with 1 added to both."}
      - {name: events_30d_to_peers, description: "`events_30d` over the peers' mean with 1 added to both."}
      - {name: active_days_total_to_peers, description: "`active_days_total` over the peers' mean with 1 added to both."}
      - {name: new_items_14d_to_peers, description: "`new_items_14d` over the peers' mean with 1 added to both."}
      - {name: events_7d_rank_change, description: "`events_7d_rank` less `events_total_rank`."}
      - {name: events_30d_rank_change, description: "`events_30d_rank` less `events_total_rank`."}
      - {name: peer_days_missed, description: The days on which a usual peer came during the absence of up to 30 days.}
      - {name: price_to_peers, description: The price over the peers' mean.}
    data_tests:
      - grain:
          name: subscriber_snapshots_grain
          description: No two rows have the same learner and day.
          arguments: {columns: [learner_id, day]}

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
