models:
  - name: renewal_modes
    description: One row per subscriber whose running term says whether it renews by itself. Messages read it, and no model.
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: auto_renew, description: As the input has it now.}
    data_tests:
      - grain:
          name: renewal_modes_grain
          description: No two rows have the same key.
          arguments: {columns: [learner_id]}
