with learners as (

    select learner_id, cohort, timezone from {{ ref("int_cohort_learners") }}

),

timed as (

    select learner_id, started_at, greatest(started_at, ended_at) as ended_at
    from {{ ref("int_activity") }}
    semi join learners using (learner_id)
    where has_time

),

marked as (

    select
        *,
        coalesce(started_at - max(ended_at) over earlier >= interval {{ setting("visit_gap_minutes") }} minute, true) as is_first
    from timed
    window earlier as (
        partition by learner_id order by started_at, ended_at rows between unbounded preceding and 1 preceding
    )

),

numbered as (

    select *, count_if(is_first) over (partition by learner_id order by started_at, ended_at) as visit_number
    from marked

),

timed_visits as (

    select
        learner_id,
        min(started_at) as started_at,
        max(ended_at) as ended_at,
        {{ own_day("min(started_at)", day_of("min(started_at)"), "true", "timezone") }} as day,
        count(*) as events,
        true as has_time
    from numbered
    inner join learners using (learner_id)
    group by learner_id, timezone, visit_number

),

dated_days as (

    select learner_id, min(started_at) as started_at, day, count(*) as events, false as has_time
    from {{ ref("int_activity") }}
    semi join learners using (learner_id)
    where not has_time
    group by learner_id, day

),

visits as (

    from timed_visits
    union all by name
    select dated_days.* from dated_days anti join timed_visits using (learner_id, day)

)

select
    learner_id,
    cohort,
    started_at,
    ended_at,
    day,
    has_time,
    case
        when has_time and timezone = 'UTC' then started_at
        when has_time then {{ wall_clock("started_at", "timezone") }}
    end as local_started_at,
    events::integer as events
from visits
inner join learners using (learner_id)
