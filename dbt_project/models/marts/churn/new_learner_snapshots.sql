with mornings as (

    select learner_id, day, tenure_days as days_observed, days_since_activity, latest_streak, contract_state,
        score_7d, mood_7d, difficulty_7d, has_asked_to_cancel
    from {{ ref("learner_days") }}
    where tenure_days between 1 and 7

),

first_launches as (

    select learner_id, first_launched_on + 1 as day, count(*) as new_items
    from {{ ref("interactions") }}
    group by all

),

-- A visit is known from the morning after it starts.
visit_days as (

    select
        learner_id,
        day + 1 as day,
        count(*) as visits,
        {{ wall_clock("max(started_at) filter (has_time)", "'" ~ setting("timezone") ~ "'") }} as last_visit_at
    from {{ ref("visits") }}
    group by all

)

select
    mornings.*,
    isodow(signed_up_on)::integer as sign_up_weekday,
    age,
    program,
    country,
    {% for attribute in setting("attributes") %}{{ attribute }},{% endfor %}
    case when contract_state = 'paid' then plan end as plan,
    (epoch(mornings.day::timestamp - max(last_visit_at) over so_far) / 3600)::float as hours_since_visit,
    {% for column in ["active"] + activity_series() + ["visits", "new_items"] %}
    coalesce({{ column }}, 0)::float as {{ column }}_last_day,
    {{ steady("coalesce(sum(" ~ column ~ ") over last_3_days, 0)") }} as {{ column }}_3d,
    {{ steady("coalesce(sum(" ~ column ~ ") over so_far, 0)") }} as {{ column }}_total,
    {% endfor %}
    coalesce(friends, 0) as friends,
    coalesce(friends, 0) - coalesce(lag(friends, 1) over so_far, 0) as new_friends_last_day,
    coalesce(friends, 0) - coalesce(lag(friends, 3) over so_far, 0) as new_friends_3d,
    coalesce(friend_density, 0) as friend_density,
    coalesce(core_share, 0) as core_share
from mornings
inner join {{ ref("learners") }} using (learner_id)
left join (select *, day_number as days_observed from {{ ref("new_learner_days") }}) using (learner_id, days_observed)
left join first_launches using (learner_id, day)
left join visit_days using (learner_id, day)
{{ join_contract_states("mornings") }}
window
    so_far as (partition by mornings.learner_id order by mornings.day),
    last_3_days as (partition by mornings.learner_id order by mornings.day rows 2 preceding)
