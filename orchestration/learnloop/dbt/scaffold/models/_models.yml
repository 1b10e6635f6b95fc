# Under meta, `output: true` publishes a table in outputs/, and `risk_features: true` feeds it to the risk models.
models:
  - name: weekly_sign_ups
    description: One row per week in which someone signed up.
    config:
      meta: {output: true}
    columns:
      - {name: week, description: The week's Monday.}
      - {name: sign_ups, description: How many learners signed up.}
    data_tests:
      - learnloop.grain: {name: weekly_sign_ups_grain, arguments: {columns: [week]}}
