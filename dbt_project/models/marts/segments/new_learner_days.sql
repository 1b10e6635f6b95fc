with active as (

    select active_days.*
    from {{ ref("active_days") }} as active_days
    inner join {{ ref("learners") }} using (learner_id)
    where day - signed_up_on between 0 and {{ series_days() }} - 1

)

select
    learner_id,
    (day - signed_up_on + 1)::integer as day_number,
    (sessions is not null)::float as active,
    {% for column in activity_series() + ["friends", "friend_density", "core_share"] %}
    coalesce({{ column }}, 0)::float as {{ column }}{{ "," if not loop.last }}
    {% endfor %}
from active
full join {{ ref("friend_days") }} using (learner_id, day)
inner join {{ ref("learners") }} using (learner_id)
