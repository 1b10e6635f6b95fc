models:
  - name: newcomer_recommendations
    description: One row per rank 1 to 10 of the list for a learner who is not known yet.
    config: {meta: {output_needs: launches of an item that anyone may be offered}}
    columns:
      - {name: rank, description: 1 is best.}
      - {name: content_id, description: '{{ doc("content_id") }}'}
      - {name: score, description: "The share of learners who opened it on their first day, with recent ones counting more."}
      - {name: reason, description: "Why it is recommended, in words for the learner."}
      - {name: title, description: The item's title in the catalogue.}
      - {name: url, description: Its link.}
    data_tests:
      - grain:
          name: newcomer_recommendations_grain
          description: No two items share a rank.
          arguments: {columns: [rank]}

unit_tests:
  - name: newcomers_get_what_learners_start_with
    description: Only a learner's first day counts, and an item that is retired or not on offer is left out.
    model: newcomer_recommendations
    given:
      - input: ref('interactions')
        rows:
          - {learner_id: a, content_id: intro, first_launched_on: 2024-03-01}
          - {learner_id: b, content_id: intro, first_launched_on: 2024-03-01}
          - {learner_id: b, content_id: retired, first_launched_on: 2024-03-01}
          - {learner_id: b, content_id: preview, first_launched_on: 2024-03-01}
          - {learner_id: a, content_id: advanced, first_launched_on: 2024-03-05}
          - {learner_id: b, content_id: advanced, first_launched_on: 2024-03-06}
      - input: ref('content_offers')
        rows:
          - {content_id: intro, may_be_offered: true}
          - {content_id: advanced, may_be_offered: true}
          - {content_id: retired, may_be_offered: true, retired_on: 1999-01-01}
          - {content_id: preview, may_be_offered: false}
    expect:
      rows:
        - {rank: 1, content_id: intro, score: 1}
        - {rank: 2, content_id: advanced, score: 0}
