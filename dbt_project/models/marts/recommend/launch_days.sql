select
    learner_id,
    cohort,
    day,
    content_id,
    count(*)::integer as launches
from {{ ref("stg_launches") }}
inner join {{ ref("int_cohort_learners") }} using (learner_id)
group by all
