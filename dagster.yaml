# For `dagster dev -w workspace.yaml` without DAGSTER_HOME. `learnloop ui` uses the instance in the home instead.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 4
    tag_concurrency_limits:
      - {key: learnloop/scope, value: whole, limit: 1}
