name: assessments
profile: learnloop

flags:
  send_anonymous_usage_stats: false
  require_generic_test_arguments_property: true

models:
  assessments:
    +materialized: table
