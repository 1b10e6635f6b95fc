{% set supplied = setting("supplied_columns") %}

with enrolled as (

    select learner_id, course, min(starts_on) as starts_on
    from {{ ref("learner_courses") }}
    where ends_on is null
    group by learner_id, course

),

-- Without enrolments a learner is in the courses whose items they have opened, and without courses in their program.
inferred as (

    select learner_id, course, min(first_launched_on) as starts_on
    from {{ ref("interactions") }}
    inner join {{ ref("course_items") }} using (content_id)
    group by learner_id, course

    union all

    select learner_id, coalesce(program, 'All learners'), signed_up_on
    from {{ ref("learners") }}
    where {{ "content.course" not in supplied }}

),

with_access as (

    select learner_id from {{ ref("learner_days") }} where day = {{ as_of() }} and has_access

),

members as (

    select * from enrolled
    union all
    select * from inferred
    where {{ "enrolments.course" not in supplied }}
        and ({{ setting("use_is_free") or not setting("has_contracts") }} or learner_id in (from with_access))

),

-- Where people start all year round, their classmates are those who started in the same month.
paces as (

    select course, quantile_disc(starts_on, 0.75) - quantile_disc(starts_on, 0.25) > 28 as is_rolling
    from members
    group by course

)

select
    course,
    case when is_rolling then course || strftime(starts_on, ', from %Y-%m') else course end as class,
    learner_id,
    starts_on,
    is_rolling
from members
inner join paces using (course)
