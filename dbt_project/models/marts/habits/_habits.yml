models:
  - name: habit_days
    description: >
      One row per learner and day with access after the day of sign-up, with the inputs of the daily equations as known
      that morning. Whether a row exists never depends on the day's own activity. The outcomes are empty on the as-of
      day. `has_completion` is empty on idle days, and true where the log does not say; `has_game` needs a completion.
    config: {tags: [cohort]}
    data_tests:
      - grain: {name: habit_days_grain, arguments: {columns: [learner_id, day]}}

  - name: daily_offers
    description: >
      One row per day and plan on offer, with its price and length. Without an `offers` table, a plan is on offer for
      400 days after a purchase, at the median price of the last seven earlier days on which it sold.
    data_tests:
      - grain: {name: daily_offers_grain, arguments: {columns: [day, plan]}}

  - name: choice_occasions
    description: >
      One row per decided chance to buy, from `day` up to `closes_on`, with what was known on the morning of `day`.
      `kind` is sign_up, trial_end, later, renewal or lapsed, and `chosen_plan` is empty for none. Rows of the as-of
      day have no `closes_on`: they hold the choice that each learner faces next.
    config: {tags: [cohort]}
    data_tests:
      - grain: {name: choice_occasions_grain, arguments: {columns: [learner_id, day, kind]}}
