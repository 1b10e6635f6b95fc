with registered as (

    select * from {{ ref("stg_learners") }}

),

events as (

    select learner_id, started_at from {{ ref("int_activity") }}
    union all
    select learner_id, known_at from {{ ref("stg_contracts") }}
    union all
    select learner_id, starts_at from {{ ref("stg_enrolments") }}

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

first_contracts as (

    select learner_id, min(starts_on) as first_contract_on from {{ ref("stg_contracts") }} group by learner_id

),

-- The day of sign-up is in the learner's own zone, as their active days are. Contracts, trials and the as-of day are
-- not, and it never moves past those. A sign-up at midnight is a date alone.
{% set has_time = wall_clock("signed_up_at", "'" ~ setting("timezone") ~ "'") ~ " <> signed_up_on" %}
localised as (

    select
        everyone.* replace (least(
            {{ own_day("signed_up_at", "signed_up_on", has_time, "timezone") }},
            greatest(signed_up_on, least(first_contract_on, trial_ends_on - 1, {{ as_of() }} - 1))
        ) as signed_up_on)
    from everyone
    left join first_contracts using (learner_id)

),

aged as (

    select * replace (coalesce(date_sub('year', born_on, signed_up_on), age) as age) from localised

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
