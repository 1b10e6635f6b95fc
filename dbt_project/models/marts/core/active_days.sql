with learners as (

    select learner_id, timezone from {{ ref("int_cohort_learners") }}

),

sessions as (

    select
        learner_id,
        {{ own_day("started_at", "day", "has_time", "timezone") }} as day,
        count(*) as sessions,
        sum(completed::integer) as completions,
        sum(played_game::integer) as games,
        sum(epoch(ended_at - started_at)) filter (not has_time) / 60 as dated_minutes,
        avg(score) as score,
        avg(mood) as mood,
        avg(difficulty) as difficulty
        {% for measure in measures("sessions") %}, sum({{ measure }}) as {{ measure }}{% endfor %}
    from {{ ref("stg_sessions") }}
    inner join learners using (learner_id)
    group by 1, 2

),

launches as (

    select
        learner_id,
        {{ own_day("launched_at", "day", "has_time", "timezone") }} as day,
        count(*) as launches,
        sum(completed::integer) as completed_launches,
        sum(duration_seconds) filter (not has_time) / 60 as dated_minutes
        {% for measure in measures("launches") %}, sum({{ measure }}) as {{ measure }}{% endfor %}
    from {{ ref("stg_launches") }}
    inner join learners using (learner_id)
    group by 1, 2

),

-- Launches happen inside sessions, and tabs side by side. Each adds only the time after all earlier ones ended.
spans as (

    select
        learner_id,
        {{ own_day("started_at", "day", "has_time", "timezone") }} as day,
        epoch(ended_at - greatest(started_at, max(ended_at) over earlier)) as added_seconds
    from {{ ref("int_activity") }}
    inner join learners using (learner_id)
    where has_time and ended_at > started_at
    window earlier as (
        partition by learner_id order by started_at, ended_at rows between unbounded preceding and 1 preceding
    )

),

clocked as (

    select learner_id, day, sum(greatest(added_seconds, 0)) / 60 as minutes from spans group by learner_id, day

),

days as (

    select
        learner_id,
        day,
        coalesce(sessions, 0)::integer as sessions,
        completions::integer as completions,
        games::integer as games,
        coalesce(launches, 0)::integer as launches,
        completed_launches::integer as completed_launches,
        -- Rows with a date alone cannot be laid on the clock, and may be the same time told again.
        {{ steady("least(greatest(clocked.minutes, sessions.dated_minutes, launches.dated_minutes, 0), 1440)") }}
            as minutes,
        {{ steady("score") }} as score,
        {{ steady("mood") }} as mood,
        {{ steady("difficulty") }} as difficulty,
        {% for measure in measures() %}
        (0 {% for log in ["sessions", "launches"] if measure in measures(log) %}
            + coalesce({{ log }}.{{ measure }}, 0)
        {% endfor %})::float as {{ measure }},
        {% endfor %}
        lag(day) over in_order as previous_day,
        first(day) over in_order + {{ (1000 * setting("stock_half_life_days")) | int }} as pivot_day
    from sessions
    full join launches using (learner_id, day)
    left join clocked using (learner_id, day)
    -- East of the configured zone the as-of day has begun already. It counts once it is over, as for everyone.
    where day < {{ as_of() }}
    window in_order as (partition by learner_id order by day)

)

select
    learner_id,
    cohort,
    days.* exclude (learner_id, previous_day, pivot_day),
    (day - max(case when previous_day is distinct from day - 1 then day end) over so_far + 1)::integer as streak,
    (row_number() over so_far)::integer as active_day_number,
    -- Each day's weight is split in two factors, so that one running sum gives every day's stock. The pivot keeps
    -- both within a double's range for 2,000 half-lives.
    (sum({{ stock_left_after("pivot_day - day") }}) over so_far * {{ stock_left_after("day - pivot_day") }})::float
        as usage_stock
from days
inner join {{ ref("int_cohort_learners") }} using (learner_id)
window so_far as (partition by learner_id order by day rows unbounded preceding)
