name: learnloop
profile: learnloop

flags:
  send_anonymous_usage_stats: false
  require_generic_test_arguments_property: true

# Vars come from learnloop's settings, where each is declared with its default and its help.
# Tables are published as Parquet; views last only as long as the scratch database.
models:
  learnloop:
    +materialized: view
    marts:
      +materialized: table
      +pre_hook: reset disabled_optimizers
