{% set most_learners = 50000 %}

with active as (

    select learner_id, day, lead(day) over (partition by learner_id order by day) as next_day
    from {{ ref("active_days") }}
    semi join (
        select learner_id from {{ ref("learners") }} order by hash(learner_id), learner_id limit {{ most_learners }}
    ) using (learner_id)

),

mornings as (

    select
        learner_id,
        day as last_day,
        next_day,
        day + unnest(generate_series(1, least(next_day, {{ as_of() }} - 7) - day))::integer as morning
    from active

)

select learner_id, morning as day, (next_day - morning)::integer as days_to_return
from mornings
-- A weighted draw without replacement, which favours recent mornings and short absences. The weights must not depend
-- on what came next.
order by
    -ln((hash(learner_id, morning) % 1000003 + 0.5) / 1000003)
        * (1 + ({{ as_of() }} - morning) / 60)
        * (1 + (morning - last_day) / 30),
    learner_id,
    morning
limit {{ setting("timing_examples") }}
