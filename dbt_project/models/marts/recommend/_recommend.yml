models:
  - name: content_days
    description: One row per item and day on which it was launched, with that day's launches, learners and minutes.
    columns:
      - {name: content_id, description: '{{ doc("content_id") }}'}
      - {name: day, description: In the configured zone.}
      - {name: launches, description: With repeats.}
      - {name: learners, description: Each counted once.}
      - {name: minutes, description: The sum of the launches' durations.}
    data_tests:
      - grain:
          name: content_days_grain
          description: No two rows have the same item and day.
          arguments: {columns: [content_id, day]}

  - name: launch_days
    description: One row per learner, day and item launched, whether for the first time or again.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: day, description: In the configured zone.}
      - {name: content_id, description: '{{ doc("content_id") }}'}
      - {name: launches, description: With repeats.}
    data_tests:
      - grain:
          name: launch_days_grain
          description: No two rows have the same day, learner and item.
          arguments: {columns: [day, learner_id, content_id]}

  - name: content_offers
    description: >
      One row per known item. It can be recommended on the mornings after `published_on` and before `retired_on`, if
      `may_be_offered`.
    columns:
      - {name: content_id, description: '{{ doc("content_id") }}'}
      - {name: title, description: As the input writes it.}
      - {name: url, description: Its link.}
      - {name: folder, description: A path such as maths/fractions.}
      - {name: kind, description: Such as video or quiz.}
      - {name: course, description: "Its first course. `course_items` has them all."}
      - {name: position, description: "Its place in the order of that course, or of its folder."}
      - {name: min_age, description: The lowest age to which it is offered.}
      - {name: max_age, description: The highest age to which it is offered.}
      - {name: published_on, description: Empty for a catalogued item that was always there.}
      - {name: retired_on, description: The first day on which it is no longer offered.}
      - {name: may_be_offered, description: False for an item that the catalogue lacks.}
    data_tests:
      - grain:
          name: content_offers_grain
          description: No two rows have the same item.
          arguments: {columns: [content_id]}

  - name: learner_births
    description: One row per learner whose age is known.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: born_on, description: "The day of birth, or the latest one that the age at sign-up allows."}
    data_tests:
      - grain:
          name: learner_births_grain
          description: No two rows have the same learner.
          arguments: {columns: [learner_id]}

  - name: course_standing
    description: >
      One row per course and learner now in it: whether they are falling behind their classmates, and why. A class is
      listed while it has five learners or more and half of them were active in the last 14 days.
    config:
      meta:
        output_needs: a class of five or more, half of whom were active in the last 14 days
    columns:
      - {name: course, description: "The course, or the program where there are no courses."}
      - {name: class, description: "The course, with the month of starting where learners start all year round."}
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: classmates, description: The size of the class.}
      - name: is_behind
        description: "They have been in the course for a week, and are absent, seldom there, or have missed most items."
      - {name: priority, description: 1 for the learner furthest behind in the course. Empty unless behind.}
      - {name: why, description: "The reasons, in plain sentences. Empty unless behind."}
      - name: days_since_activity
        description: 1 if they were active in the course yesterday. Empty if they never were.
      - {name: class_days_since_activity, description: The class's median.}
      - {name: active_days_14d, description: "Their active days in the course, of the last 14."}
      - {name: class_active_days_14d, description: The class's median.}
      - {name: core_items, description: The items on offer that at least half of the class has opened.}
      - {name: core_items_opened, description: Those that they have opened.}
      - {name: first_missed_content_id, description: "Of the others, the one that the class opened first."}
    data_tests:
      - grain:
          name: course_standing_grain
          description: No two rows have the same course and learner.
          arguments: {columns: [course, learner_id]}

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
