models:
  - name: coursework
    description: One row per learner and assessment that has fallen due or been submitted.
    config:
      meta: {output: true}
    columns:
      - {name: learner_id, description: The learner.}
      - {name: assessment_id, description: The assessment.}
      - {name: due_on, description: "Its deadline, once that has passed."}
      - {name: weight, description: Its per cent of the final mark.}
      - {name: submitted_on, description: The day of the first submission.}
      - {name: marked_on, description: The day on which the score became known.}
      - {name: score, description: The first submission's score.}
    data_tests:
      - learnloop.grain: {name: coursework_grain, arguments: {columns: [learner_id, assessment_id]}}
  - name: coursework_snapshots
    description: One row per learner and snapshot day, with their missed deadlines and scores as known that morning.
    config:
      meta: {risk_features: true}
    data_tests:
      - learnloop.grain: {name: coursework_snapshots_grain, arguments: {columns: [learner_id, day]}}
