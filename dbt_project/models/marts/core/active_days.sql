with sessions as (

    select
        learner_id,
        day,
        count(*) as sessions,
        sum(completed::integer) as completions,
        sum(played_game::integer) as games,
        sum(epoch(ended_at - started_at)) / 60 as minutes,
        avg(score) as score,
        avg(mood) as mood,
        avg(difficulty) as difficulty
        {% for measure in measures("sessions") %}, sum({{ measure }}) as {{ measure }}{% endfor %}
    from {{ ref("stg_sessions") }}
    semi join {{ ref("int_cohort_learners") }} using (learner_id)
    group by learner_id, day

),

launches as (

    select
        learner_id,
        day,
        count(*) as launches,
        sum(completed::integer) as completed_launches,
        sum(duration_seconds) / 60 as minutes
        {% for measure in measures("launches") %}, sum({{ measure }}) as {{ measure }}{% endfor %}
    from {{ ref("stg_launches") }}
    semi join {{ ref("int_cohort_learners") }} using (learner_id)
    group by learner_id, day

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
        -- Launches happen inside sessions, so adding the two would count the time twice.
        {{ steady("coalesce(greatest(sessions.minutes, launches.minutes), 0)") }} as minutes,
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
