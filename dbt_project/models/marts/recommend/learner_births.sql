select
    learner_id,
    -- An age alone gives the latest birthday that it allows, so nobody is taken for older than they are.
    coalesce(born_on, (signed_up_on - to_years(learners.age))::date) as born_on
from {{ ref("learners") }} as learners
inner join {{ ref("stg_learners") }} using (learner_id)
where learners.age is not null
