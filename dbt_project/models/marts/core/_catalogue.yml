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
