sources:
  - name: own
    description: The tables that the settings declare under [intake.own.NAME], cut at the as-of day, with times in UTC.
    config:
      meta:
        # learnloop binds the same files as views.
        external_location: >-
          {% if target.name == "scratch" %}(from own.{name}){% else -%}
          read_parquet('{{ env_var("LEARNLOOP_HOME", "../.learnloop") | replace("'", "''") }}/raw/own/{name}.parquet'){% endif %}
    tables:
      - name: deadlines
      - name: submissions
