{#
    Adds to each (learner_id, day) of `spine` all that is known of the learner on that morning.

    `learner_days` stops once a learner's recent windows are empty, so a day without a row takes the state of the
    31st idle day, or of the day of sign-up, and only the clocks need moving on. An as-of join would sort wide rows.
#}
{% macro learner_state_at(spine) %}
    {{ joins_as_written() }}
    select
        spine.*,
        spine.day - learners.signed_up_on as tenure_days,
        {% for column in recent_columns() %}
        coalesce(usage.{{ column }}, rest.{{ column }}) as {{ column }},
        {% endfor %}
        coalesce(usage.past_active_days, rest.past_active_days, 0) as past_active_days,
        coalesce(usage.days_since_activity, rest.days_since_activity + (spine.day - rest.day)) as days_since_activity,
        coalesce(usage.latest_streak, rest.latest_streak, 0) as latest_streak,
        {{ steady("coalesce(usage.usage_stock, rest.usage_stock * " ~ stock_left_after("spine.day - rest.day") ~ ", 0)") }}
            as usage_stock,
        {{ contract_state("spine.day", "states", "learners.trial_ends_on") }} as contract_state,
        coalesce(states.past_terms, 0) as past_terms,
        states.* exclude (learner_id, cohort, from_day, until_day, is_paid, past_terms)
    from {{ spine }} as spine
    inner join {{ ref("learners") }} as learners on spine.learner_id = learners.learner_id
    left join (from {{ ref("learner_days") }} semi join {{ spine }} using (learner_id, day)) as usage
        on spine.learner_id = usage.learner_id and spine.day = usage.day
    left join (
        select *, lead(day) over (partition by learner_id order by day) as until_day
        from {{ ref("learner_days") }}
        where days_since_activity = 31 or tenure_days = 0 and days_since_activity is null
    ) as rest
        on spine.learner_id = rest.learner_id and spine.day >= rest.day and spine.day < {{ or_forever("rest.until_day") }}
    {{ join_contract_states("spine") }}
{% endmacro %}
