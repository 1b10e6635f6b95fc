learnloop:
  target: scratch
  outputs:
    scratch:
      type: duckdb
      # learnloop opens a database in memory, binds the published tables in it, and hands dbt its name.
      path: "{{ var('database') }}"
      threads: 1
