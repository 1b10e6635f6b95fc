models:
  - name: learners
    description: >
      One row per known learner. One whom only the logs name exists from their first event. `age` is the age at
      sign-up, and is empty where it is implausible.
    data_tests:
      - grain: {name: learners_grain, arguments: {columns: [learner_id]}}
      - holds: {name: learners_have_a_cohort, arguments: {condition: cohort is not null}}

  - name: content
    description: One row per known item. One that only the launches name exists from its first launch.
    data_tests:
      - grain: {name: content_grain, arguments: {columns: [content_id]}}

  - name: folders
    description: One row per folder of the catalogue's forest, with its parent and the items at or below it.
    data_tests:
      - grain: {name: folders_grain, arguments: {columns: [folder]}}

unit_tests:
  - name: a_learner_whom_only_the_logs_name_exists
    model: learners
    given:
      - input: ref('stg_learners')
        rows: [{learner_id: a, signed_up_at: "2024-02-03 00:00:00", age: 120}]
      - input: ref('int_activity')
        rows:
          - {learner_id: a, started_at: "2024-01-01 10:00:00"}
          - {learner_id: b, started_at: "2024-04-01 10:00:00"}
      - input: ref('stg_contracts')
        rows: [{learner_id: b, known_at: "2024-03-31 10:00:00"}]
    expect:
      rows:
        - {learner_id: a, cohort: 2024-02, age: null}
        - {learner_id: b, cohort: 2024-03, age: null}

  - name: folders_count_the_items_below_them
    model: folders
    given:
      - input: ref('content')
        rows: [{folder: maths/shapes}, {folder: maths}, {folder: null}]
    expect:
      rows:
        - {folder: maths, parent: null, depth: 1, items: 2}
        - {folder: maths/shapes, parent: maths, depth: 2, items: 1}
