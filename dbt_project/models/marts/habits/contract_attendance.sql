with first_spells as (

    select learner_id, first_plan as plan, starts_on, least(paid_until, starts_on + 364, {{ as_of() }}) as ends_on
    from {{ ref("spells") }}
    semi join {{ ref("study_learners") }} using (learner_id)
    where spell_number = 1

)

select
    plan,
    ((day - starts_on) // 7 + 1)::integer as week,
    count(distinct learner_id)::integer as learners,
    count(*)::integer as days,
    count_if(is_active) / count(*) as attendance
from first_spells
inner join {{ ref("learner_days") }} using (learner_id)
where day >= starts_on and day < ends_on and has_access
group by plan, week
