models:
  - name: messages
    description: One row per learner and message sent about them. Siblings who shared a message share its `message_id`.
    data_tests:
      - grain: {name: messages_grain, arguments: {columns: [learner_id, message_id]}}

  - name: log_freshness
    description: One row per activity log that the data has, with the day of its newest event.
    data_tests:
      - grain: {name: log_freshness_grain, arguments: {columns: [log]}}

unit_tests:
  - name: a_message_opened_in_a_later_export_is_still_one
    model: messages
    given:
      - input: ref('learners')
        rows: [{learner_id: a, contact_email: parent@example.com}]
      - input: ref('stg_messages')
        rows:
          - {learner_id: a, sent_at: "2024-01-01 10:00:00", sent_on: 2024-01-01}
          - {learner_id: a, sent_at: "2024-01-01 10:00:00", sent_on: 2024-01-01, opened_at: "2024-01-02 09:00:00"}
    expect:
      rows: [{learner_id: a, opened_at: "2024-01-02 09:00:00"}]
