with registered as (

    select * from {{ ref("stg_learners") }}

),

events as (

    select learner_id, started_at from {{ ref("int_activity") }}
    union all
    select learner_id, known_at from {{ ref("stg_contracts") }}

),

unregistered as (

    select learner_id, min(started_at) as signed_up_at
    from events
    anti join registered using (learner_id)
    group by learner_id

),

everyone as (

    select *, {{ day_of("signed_up_at") }} as signed_up_on
    from (from registered union all by name from unregistered)

),

aged as (

    select * replace (coalesce(date_sub('year', born_on, signed_up_on), age) as age) from everyone

)

select
    learner_id,
    strftime(signed_up_on, '%Y-%m') as cohort,
    signed_up_at,
    signed_up_on,
    trial_ends_on,
    household_id,
    case when age between {{ setting("min_age") }} and {{ setting("max_age") }} then age::integer end as age,
    program,
    country,
    coalesce(timezone, '{{ setting("timezone") }}') as timezone,
    contact_email,
    contact_allowed
    {% for attribute in setting("attributes") %}, {{ attribute }}{% endfor %}
from aged
