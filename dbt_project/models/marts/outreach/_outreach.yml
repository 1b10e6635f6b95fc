models:
  - name: messages
    description: One row per learner and message sent about them. Siblings who shared a message share its `message_id`.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: message_id, description: "A hash of the address, and of the given id and the day, or else of the time."}
      - {name: given_id, description: "The id that the input gives, if any."}
      - {name: sent_on, description: The day of sending.}
      - {name: sent_at, description: "The time of sending, in UTC."}
      - {name: reason, description: "Why it was sent, as the input writes it."}
      - {name: opened_at, description: "The last open before the as-of day, in UTC."}
      - {name: clicked_at, description: "The last click before the as-of day, in UTC."}
    data_tests:
      - grain:
          name: messages_grain
          description: A learner has each message once.
          arguments: {columns: [learner_id, message_id]}

  - name: log_freshness
    description: One row per activity log that the data has, with the day of its newest event.
    columns:
      - {name: log, description: sessions or launches.}
      - {name: last_event_on, description: The day of its newest event before the as-of day.}
    data_tests:
      - grain: {name: log_freshness_grain, description: Each log has one row., arguments: {columns: [log]}}

unit_tests:
  - name: a_message_opened_in_a_later_export_is_still_one
    description: Two exports of one message are one row, with the open that the later has.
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
