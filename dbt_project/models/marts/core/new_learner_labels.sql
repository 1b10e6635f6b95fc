with second_week as (

    select learner_id
    from {{ ref("active_days") }}
    inner join {{ ref("int_cohort_learners") }} using (learner_id)
    where day - signed_up_on between 7 and 13

)

select
    learner_id,
    cohort,
    signed_up_on,
    case when signed_up_on + 13 < {{ as_of() }} then learner_id not in (from second_week) end as has_churned
from {{ ref("int_cohort_learners") }}
where {{ setting("has_activity") }}
