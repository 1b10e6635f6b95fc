sources:
  - name: raw
    description: The input tables, typed, with times in UTC. An absent table is empty and an absent column is null.
    config:
      meta:
        # learnloop binds the same files as views.
        external_location: >-
          {% if target.name == "scratch" %}(from raw.{name}){% else -%}
          read_parquet('{{ env_var("LEARNLOOP_HOME", "../.learnloop") | replace("'", "''") }}/raw/{name}.parquet'){% endif %}
    tables:
      - name: learners
      - name: contracts
      - name: pauses
      - name: sessions
      - name: launches
      - name: content
      - name: enrolments
      - name: offers
      - name: links
      - name: messages
      - name: assignments
