with trials as (

    select * from {{ ref("trial_summaries") }}
    semi join {{ ref("study_learners") }} using (learner_id)
    where has_converted is not null

),

payments as (

    select learner_id, count(*) as terms, avg(price) as price from {{ ref("contract_terms") }} group by learner_id

)

select
    first_plan as plan,
    count(*)::integer as learners,
    {% for name, value in [
        ("active_days", "active_days"),
        ("active_days_week_1", "active_days_week_1"),
        ("active_days_week_2", "active_days_week_2"),
        ("weekly_change", "active_days_week_2 - active_days_week_1"),
        ("sessions", "sessions"),
        ("games", "games"),
        ("terms", "terms"),
        ("price", "price"),
        ("days_to_subscribe", "subscribed_on - starts_on"),
    ] %}
    {{ steady("avg(" ~ value ~ ")") }} as mean_{{ name }},
    {{ steady("stddev_samp(" ~ value ~ ")") }} as sd_{{ name }},
    {% endfor %}
from trials
left join payments using (learner_id)
group by first_plan
