# Staging is the one place where the logs are cut at the as-of day. Nothing downstream reads a source.
models:
  - name: stg_learners
    description: One row per learner who had signed up before the as-of day.
  - name: stg_contracts
    description: >
      One row per contract or refund that began, was bought or was cancelled before the as-of day, without the endings
      and requests still to come. Prices are in the report's currency.
  - name: stg_pauses
    description: One row per pause that began before the as-of day. Its end is empty until it has passed.
  - name: stg_sessions
    description: One row per session that began before the as-of day. One that was left open is cut off.
  - name: stg_launches
    description: One row per launch before the as-of day.
  - name: stg_content
    description: One row per catalogued item, unless it is published on the as-of day or later.
  - name: stg_course_items
    description: One row per course and item in it, unless the item is published on the as-of day or later.
  - name: stg_enrolments
    description: One row per enrolment that began before the as-of day. Its end is empty until it has passed.
  - name: stg_offers
    description: One row per offer that began before the as-of day.
  - name: stg_links
    description: One row per pair of friends, dated when they first linked, with the smaller id first.
  - name: stg_messages
    description: One row per message sent before the as-of day, without the opens and clicks still to come.
