models:
  - name: habit_days
    description: >
      One row per learner and day with access after the day of sign-up, with the inputs of the daily equations as known
      that morning. Whether a row exists never depends on the day's own activity. The outcomes are empty on the as-of
      day. `has_completion` is empty on idle days, and true where the log does not say; `has_game` needs a completion.
    config: {tags: [cohort], meta: {depends_on_day: never}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: is_active, description: Whether the day had activity.}
      - {name: has_completion, description: Whether a session was finished.}
      - {name: has_game, description: Whether a game was played.}
      - {name: usage_stock, description: As in `learner_days`.}
      - {name: streak, description: The length of the latest run of active days.}
      - {name: recency, description: Days since the last active one.}
      - {name: lifetime, description: Days since sign-up.}
      - {name: days_since_contract, description: Days since paid time; 0 within it and empty before any.}
      - {name: past_contracts, description: The paid terms begun so far.}
      - {name: contract_state, description: As in `learner_days`.}
    data_tests:
      - grain:
          name: habit_days_grain
          description: No two rows have the same learner and day.
          arguments: {columns: [learner_id, day]}

  - name: daily_offers
    description: >
      One row per day and plan on offer, with its price and length. Without an `offers` table, a plan is on offer for
      400 days after a purchase, at the median price of the last seven earlier days on which it sold.
    columns:
      - {name: day, description: The day of the offer.}
      - {name: plan, description: The plan on offer.}
      - {name: price, description: Its lowest price that day.}
      - {name: months, description: The length of its term.}
      - {name: is_inferred, description: The offer is inferred from earlier purchases.}
    data_tests:
      - grain:
          name: daily_offers_grain
          description: No two rows have the same day and plan.
          arguments: {columns: [day, plan]}

  - name: choice_occasions
    description: >
      One row per decided chance to buy, from `day` up to `closes_on`, with what was known on the morning of `day`.
      `kind` is sign_up, trial_end, later, renewal or lapsed, and `chosen_plan` is empty for none. Rows of the as-of
      day have no `closes_on`: they hold the choice that each learner faces next.
    config: {tags: [cohort], meta: {depends_on_day: always}}
    columns:
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: cohort, description: '{{ doc("cohort") }}'}
      - {name: day, description: '{{ doc("morning") }}'}
      - {name: kind, description: The kind of occasion.}
      - {name: closes_on, description: The first day after the window.}
      - {name: chosen_plan, description: The plan bought in the window.}
      - {name: current_plan, description: At a renewal the plan that falls due.}
      - {name: current_price, description: Its price.}
      - {name: auto_renew, description: It renews by itself.}
      - {name: usage_stock, description: As in `learner_days`.}
      - {name: streak, description: The length of the latest run of active days.}
      - {name: recency, description: Days since the last active one.}
      - {name: lifetime, description: Days since sign-up.}
      - {name: days_since_contract, description: Days since paid time; 0 within it and empty before any.}
      - {name: past_contracts, description: The paid terms begun so far.}
    data_tests:
      - grain:
          name: choice_occasions_grain
          description: No two rows have the same learner, day and kind.
          arguments: {columns: [learner_id, day, kind]}

unit_tests:
  - name: a_comeback_after_a_long_silence_is_no_habit_day
    model: habit_days
    overrides: {vars: {use_is_free: true}}
    given:
      - input: ref('learner_days')
        rows:
          - {learner_id: a, day: 2024-01-01, has_access: true, is_active: true, tenure_days: 0}
          - {learner_id: a, day: 2024-01-02, has_access: true, is_active: true, tenure_days: 1, completions: 0, games: 1}
          - {learner_id: a, day: 2024-02-02, has_access: true, is_active: false, tenure_days: 32, days_since_activity: 31}
          - {learner_id: a, day: 2024-02-03, has_access: true, is_active: true, tenure_days: 33, days_since_activity: 32}
          - {learner_id: b, day: 2024-03-01, has_access: true, is_active: true, tenure_days: 60, contract_state: paid}
      - input: ref('contract_states')
        rows: [{learner_id: b, from_day: 2024-01-01, is_paid: true}]
    expect:
      rows:
        - {day: 2024-01-02, is_active: true, has_completion: false, has_game: null}
        - {day: 2024-02-02, is_active: false, has_completion: null, has_game: null}
        - {day: 2024-03-01, is_active: true, has_completion: true, has_game: null}

  - name: offers_are_inferred_from_earlier_purchases_alone
    model: daily_offers
    overrides: {vars: {as_of: "2024-01-04"}}
    given:
      - input: ref('stg_offers')
        rows: []
      - input: ref('contract_terms')
        rows:
          - {plan: monthly, starts_on: 2024-01-01, price: 10}
          - {plan: monthly, starts_on: 2024-01-03, price: 20}
    expect:
      rows:
        - {day: 2024-01-02, price: 10, is_inferred: true}
        - {day: 2024-01-03, price: 10, is_inferred: true}
        - {day: 2024-01-04, price: 15, is_inferred: true}

  - name: the_cheapest_listed_offer_counts
    model: daily_offers
    overrides: {vars: {as_of: "2024-01-03"}}
    given:
      - input: ref('stg_offers')
        rows:
          - {plan: annual, starts_on: 2024-01-02, price: 100, billing_months: 12}
          - {plan: annual, starts_on: 2024-01-02, ends_on: 2024-01-03, price: 70, billing_months: 12}
      - input: ref('contract_terms')
        rows: [{plan: monthly, starts_on: 2024-01-01, price: 10}]
    expect:
      rows:
        - {day: 2024-01-02, price: 70, months: 12}
        - {day: 2024-01-03, price: 100, months: 12}
