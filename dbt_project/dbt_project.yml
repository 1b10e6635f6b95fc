name: learnloop
profile: learnloop

flags:
  send_anonymous_usage_stats: false
  require_generic_test_arguments_property: true

# Tables are published as Parquet; views last only as long as the scratch database.
models:
  learnloop:
    +materialized: view
    marts:
      +materialized: table
      +pre_hook: reset disabled_optimizers

# The defaults of the settings, written by scripts/write_reference.py. The macro `setting` says when they apply.
vars:
  timezone: "UTC"
  currency: null
  exchange_rates: {}
  grace_days: 14
  contracts_from: null
  auto_renew_is_as_bought: false
  visit_gap_minutes: 30
  max_session_minutes: 180
  stock_half_life_days: 14.0
  use_is_free: false
  min_age: 2
  max_age: 100
  snapshot_weeks: 78
  recommend_offer_uncatalogued: false
  timing_examples: 100000
  segments_fortnights: 3
  segments_core_share: 0.1
  habits_history_days: 1096
  habits_study_trial_days: null
  habits_study_single_child: false
  habits_study_min_age: null
  habits_study_max_age: null
  habits_study_from: null
  habits_study_until: null
  outreach_largest_household: 40
  as_of: "2024-01-01"
  cohorts: null
  measures: {"sessions": [], "launches": []}
  attributes: []
  supplied_columns: []
  has_activity: false
  has_contracts: false
