with deadlines as (

    select learner_id, assessment_id, min({{ learnloop.day_of("due_at") }}) as due_on, max(weight) as weight
    from {{ source("own", "deadlines") }}
    group by all

),

first_submissions as (

    select
        learner_id,
        assessment_id,
        {{ learnloop.day_of("submitted_at") }} as submitted_on,
        {{ learnloop.day_of("marked_at") }} as marked_on,
        score
    from {{ source("own", "submissions") }}
    qualify row_number() over (partition by learner_id, assessment_id order by submitted_at, score) = 1

)

select *
from deadlines
full join first_submissions using (learner_id, assessment_id)
