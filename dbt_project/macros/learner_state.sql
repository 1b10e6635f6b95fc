{#
    Adds to each (learner_id, day) of `spine` all that is known of the learner on that morning.

    `learner_days` stops once a learner's recent windows are empty, so a day without a row takes the state of the
    31st idle day, or of the day of sign-up, and only the clocks need moving on.
#}
{% macro learner_state_at(spine) %}
    select
        spine.*,
        spine.day - learners.signed_up_on as tenure_days,
        {% for column in recent_columns() %}
        usage.{{ column }},
        {% endfor %}
        coalesce(usage.past_active_days, 0) as past_active_days,
        usage.days_since_activity + (spine.day - usage.day) as days_since_activity,
        coalesce(usage.latest_streak, 0) as latest_streak,
        {{ steady("coalesce(usage.usage_stock * " ~ stock_left_after("spine.day - usage.day") ~ ", 0)") }} as usage_stock,
        {{ contract_state("spine.day", "states", "learners.trial_ends_on") }} as contract_state,
        coalesce(states.past_terms, 0) as past_terms,
        states.* exclude (learner_id, cohort, from_day, is_paid, past_terms)
    from {{ spine }} as spine
    inner join {{ ref("learners") }} as learners on spine.learner_id = learners.learner_id
    asof left join (
        select * from {{ ref("learner_days") }}
        where day in (select day from {{ spine }}) or days_since_activity = 31 or tenure_days = 0
    ) as usage on spine.learner_id = usage.learner_id and spine.day >= usage.day
    asof left join {{ ref("contract_states") }} as states
        on spine.learner_id = states.learner_id and spine.day >= states.from_day
{% endmacro %}
