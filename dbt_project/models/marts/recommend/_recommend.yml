models:
  - name: content_days
    description: One row per item and day on which it was launched, with that day's launches, learners and minutes.
    data_tests:
      - grain: {name: content_days_grain, arguments: {columns: [content_id, day]}}

  - name: launch_days
    description: One row per learner, day and item launched, whether for the first time or again.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    data_tests:
      - grain: {name: launch_days_grain, arguments: {columns: [day, learner_id, content_id]}}

  - name: content_offers
    description: >
      One row per known item. It can be recommended on the mornings after `published_on` and before `retired_on`, if
      `may_be_offered`.
    data_tests:
      - grain: {name: content_offers_grain, arguments: {columns: [content_id]}}

unit_tests:
  - name: content_days_count_a_learner_once
    model: content_days
    given:
      - input: ref('stg_launches')
        rows:
          - {learner_id: a, content_id: x, day: 2024-03-01, duration_seconds: 60}
          - {learner_id: a, content_id: x, day: 2024-03-01, duration_seconds: 120}
          - {learner_id: b, content_id: x, day: 2024-03-01}
          - {learner_id: b, content_id: x, day: 2024-03-02}
    expect:
      rows:
        - {content_id: x, day: 2024-03-01, launches: 3, learners: 2, minutes: 3}
        - {content_id: x, day: 2024-03-02, launches: 1, learners: 1, minutes: 0}

  - name: launch_days_keep_each_return
    model: launch_days
    given:
      - input: ref('int_cohort_learners')
        rows: [{learner_id: a, cohort: 2024-03}]
      - input: ref('stg_launches')
        rows:
          - {learner_id: a, content_id: x, day: 2024-03-01}
          - {learner_id: a, content_id: x, day: 2024-03-01}
          - {learner_id: a, content_id: x, day: 2024-03-09}
          - {learner_id: in_another_cohort, content_id: x, day: 2024-03-01}
    expect:
      rows:
        - {learner_id: a, content_id: x, day: 2024-03-01, launches: 2}
        - {learner_id: a, content_id: x, day: 2024-03-09, launches: 1}

  - name: a_catalogue_decides_what_is_offered
    model: content_offers
    given:
      - input: ref('content')
        rows:
          - {content_id: undated, published_on: 2024-03-01, is_catalogued: true}
          - {content_id: preview, published_on: 2024-03-02, is_catalogued: false}
      - input: ref('stg_content')
        rows: [{content_id: undated}]
    expect:
      rows:
        - {content_id: undated, published_on: null, may_be_offered: true}
        - {content_id: preview, published_on: 2024-03-02, may_be_offered: false}

  - name: without_a_catalogue_all_that_was_launched_is_offered
    model: content_offers
    given:
      - input: ref('content')
        rows: [{content_id: x, published_on: 2024-03-02, is_catalogued: false}]
      - input: ref('stg_content')
        rows: []
    expect:
      rows:
        - {content_id: x, published_on: 2024-03-02, may_be_offered: true}
