with pairs as (

    select
        learner_id,
        content_id,
        min(launched_at) as first_launched_at,
        min(day) as first_launched_on,
        max(day) as last_launched_on,
        count(*)::integer as launches,
        {{ steady("sum(duration_seconds) / 60") }} as minutes,
        bool_or(completed) as is_completed
    from {{ ref("stg_launches") }}
    semi join {{ ref("int_cohort_learners") }} using (learner_id)
    group by learner_id, content_id

)

select learner_id, cohort, pairs.* exclude (learner_id)
from pairs
inner join {{ ref("int_cohort_learners") }} using (learner_id)
