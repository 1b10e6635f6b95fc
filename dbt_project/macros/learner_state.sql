{#
    Adds to each (learner_id, day) of `spine` all that is known of the learner on that morning.

    `learner_days` has no rows after a learner's 31st idle day, when all recent windows are zero, nor between sign-up
    and the first activity. Such a day copies the last row before the gap (`before_gap`), adds the days since then to
    `days_since_activity`, and decays `usage_stock` by them. An as-of join would do the same, but sorts wide rows.
#}
{% macro learner_state_at(spine) %}
    {{ learnloop.joins_as_written() }}
    select
        spine.*,
        spine.day - learners.signed_up_on as tenure_days,
        {% for column in learnloop.recent_columns() %}
        coalesce(usage.{{ column }}, before_gap.{{ column }}) as {{ column }},
        {% endfor %}
        coalesce(usage.past_active_days, before_gap.past_active_days, 0) as past_active_days,
        coalesce(usage.days_since_activity, before_gap.days_since_activity + (spine.day - before_gap.day)) as days_since_activity,
        coalesce(usage.latest_streak, before_gap.latest_streak, 0) as latest_streak,
        {{ learnloop.steady("coalesce(usage.usage_stock, before_gap.usage_stock * " ~ learnloop.stock_left_after("spine.day - before_gap.day") ~ ", 0)") }}
            as usage_stock,
        {{ learnloop.contract_state("spine.day", "states", "learners.trial_ends_on") }} as contract_state,
        coalesce(states.past_terms, 0) as past_terms,
        states.* exclude (learner_id, cohort, from_day, until_day, is_paid, is_free, past_terms)
    from {{ spine }} as spine
    inner join {{ ref("learners") }} as learners on spine.learner_id = learners.learner_id
    left join (from {{ ref("learner_days") }} semi join {{ spine }} using (learner_id, day)) as usage
        on spine.learner_id = usage.learner_id and spine.day = usage.day
    left join (
        select *, lead(day) over (partition by learner_id order by day) as until_day
        from {{ ref("learner_days") }}
        where days_since_activity = 31 or tenure_days = 0 and days_since_activity is null
    ) as before_gap
        on spine.learner_id = before_gap.learner_id and spine.day >= before_gap.day and spine.day < {{ learnloop.or_forever("before_gap.until_day") }}
    {{ learnloop.join_contract_states("spine") }}
{% endmacro %}
