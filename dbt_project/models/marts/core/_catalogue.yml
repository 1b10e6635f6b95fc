models:
  - name: learners
    description: >
      One row per known learner. One whom only the logs name exists from their first event. `age` is the age at
      sign-up, and is empty where it is implausible.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - name: signed_up_at
        description: "The time of sign-up in UTC, or of the first event where `learners` has no row."
      - {name: signed_up_on, description: "Its day, in the learner's own zone."}
      - {name: trial_ends_on, description: The first day after the free trial.}
      - {name: household_id, description: Shared by learners who have one parent or payer.}
      - {name: age, description: "In whole years, at sign-up."}
      - {name: program, description: The learner's level or track.}
      - {name: country, description: As the input writes it.}
      - {name: timezone, description: "The learner's own zone, or else the configured one."}
      - {name: contact_email, description: The address for messages.}
      - {name: contact_allowed, description: Whether messages may be sent. Empty where the input does not say.}
    data_tests:
      - grain:
          name: learners_grain
          description: No two rows have the same learner.
          arguments: {columns: [learner_id]}
      - holds:
          name: learners_have_a_cohort
          description: A learner without one would be in no partition.
          arguments: {condition: cohort is not null}

  - name: content
    description: One row per known item. One that only the launches name exists from its first launch.
    columns:
      - {name: content_id, description: '{{ doc("content_id") }}'}
      - {name: title, description: As the input writes it.}
      - {name: folder, description: A path such as maths/fractions.}
      - {name: kind, description: Such as video or quiz.}
      - {name: url, description: The link to it.}
      - {name: published_on, description: "The day of publication, or else of its first launch."}
      - {name: retired_on, description: The first day on which it is no longer offered. It may lie in the future.}
      - {name: is_catalogued, description: False if only the launches name it.}
      - {name: is_available, description: It is not retired on the as-of day.}
    data_tests:
      - grain:
          name: content_grain
          description: No two rows have the same item.
          arguments: {columns: [content_id]}

  - name: folders
    description: One row per folder of the catalogue's forest, with its parent and the items at or below it.
    columns:
      - {name: folder, description: Its whole path.}
      - {name: parent, description: The path of the folder above it. Empty at the top.}
      - {name: name, description: The last part of its path.}
      - {name: depth, description: 1 at the top.}
      - {name: items, description: The items in it or below it.}
    data_tests:
      - grain:
          name: folders_grain
          description: No two rows have the same folder.
          arguments: {columns: [folder]}

  - name: learner_courses
    description: One row per enrolment that began before the as-of day.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: course, description: The course's id or name.}
      - {name: starts_on, description: The day on which the learner joined it.}
      - {name: ends_on, description: The day on which they left. Empty until that has passed.}
    data_tests:
      - grain:
          name: learner_courses_grain
          description: No two rows have the same learner, course and start.
          arguments: {columns: [learner_id, course, starts_on]}

  - name: course_items
    description: One row per course and item in it. An item may be in several.
    columns:
      - {name: content_id, description: '{{ doc("content_id") }}'}
      - {name: course, description: The course's id or name.}
    data_tests:
      - grain:
          name: course_items_grain
          description: No two rows have the same course and item.
          arguments: {columns: [course, content_id]}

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
      - input: ref('stg_enrolments')
        rows: [{learner_id: c, starts_at: "2024-05-01 10:00:00"}]
      - input: ref('stg_contracts')
        rows: [{learner_id: b, known_at: "2024-03-31 10:00:00"}]
    expect:
      rows:
        - {learner_id: a, cohort: 2024-02, age: null}
        - {learner_id: b, cohort: 2024-03, age: null}
        - {learner_id: c, cohort: 2024-05, age: null}

  - name: folders_count_the_items_below_them
    model: folders
    given:
      - input: ref('content')
        rows: [{folder: maths/shapes}, {folder: maths}, {folder: null}]
    expect:
      rows:
        - {folder: maths, parent: null, depth: 1, items: 2}
        - {folder: maths/shapes, parent: maths, depth: 2, items: 1}
