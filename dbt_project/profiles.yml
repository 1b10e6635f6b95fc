learnloop:
  target: dev
  outputs:
    # For plain dbt: a database of its own in the home, which no run reads.
    dev:
      type: duckdb
      path: "{{ env_var('LEARNLOOP_HOME', '../.learnloop') }}/dbt/dev.duckdb"
      threads: 1
      settings:
        TimeZone: UTC
        autoinstall_known_extensions: false
    # For learnloop, which opens a database in memory, binds the published tables in it, and hands dbt its name.
    scratch:
      type: duckdb
      path: "{{ var('database', ':memory:') }}"
      threads: 1
