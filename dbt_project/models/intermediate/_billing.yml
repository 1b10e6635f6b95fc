models:
  - name: int_pauses
    description: One row per pause of each `subscription_id` that a learner has, with overlapping pauses joined.
  - name: int_spell_terms
    description: One row per term that is part of a spell, with the spell's number.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
  - name: int_subscription_terms
    description: One row per term of a spell, with the number of its subscription. The oldest is the first.
    config: {tags: [cohort], meta: {depends_on_day: until_immutable}}
  - name: int_term_rates
    description: One row per term of a spell, with the length that its plan is sold at and its price per month.
  - name: int_carried_over
    description: One row per learner who was subscribed already when the export of payments begins.
  - name: int_plan_decisions
    description: As `renewal_decisions`, with a clock for each length of a plan.
