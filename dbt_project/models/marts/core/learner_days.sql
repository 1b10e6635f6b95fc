{% set supplied = var("supplied_columns") %}

with learners as (

    select * from {{ ref("int_cohort_learners") }}

),

active as (

    select * from {{ ref("active_days") }}

),

-- Rows go on until a day after the longest window has emptied. So a window of rows never reaches activity across a
-- gap, and an idle learner costs nothing.
spans as (

    select learner_id, day as first_day, day + 31 as last_day from active
    union all
    select learner_id, signed_up_on, greatest(signed_up_on + 13, trial_ends_on - 1) from learners
    union all
    select learner_id, starts_on, {{ or_forever("paid_until") }} - 1 from {{ ref("contract_terms") }}

),

new_days as (

    select
        learner_id,
        greatest(first_day, max(last_day) over earlier + 1) as first_day,
        least(last_day, {{ as_of() }}) as last_day
    from spans
    where {{ var("has_activity") }}
    window earlier as (partition by learner_id order by first_day rows between unbounded preceding and 1 preceding)

),

spine as (

    select learner_id, first_day + unnest(generate_series(0, last_day - first_day))::integer as day
    from new_days
    where first_day <= last_day

),

looking_back as (

    select
        learner_id,
        day,
        active.* exclude (learner_id, cohort, day, score, mood, difficulty, streak, active_day_number, usage_stock),
        {% for days in [7, 30] %}
        {% set recent = "over (partition by learner_id order by day rows between " ~ days ~ " preceding and 1 preceding)" %}
        (count(active.day) {{ recent }} / {{ days }})::float as attendance_{{ days }}d,
        coalesce(sum(sessions + launches) {{ recent }}, 0)::integer as events_{{ days }}d,
        {% for name, value, source in [
            ("minutes", "coalesce(sum(minutes) %s, 0)", ["sessions.ended_at", "launches.duration_seconds"]),
            ("score", "avg(score) %s", ["sessions.score"]),
            ("mood", "avg(mood) %s", ["sessions.mood"]),
            ("difficulty", "avg(difficulty) %s", ["sessions.difficulty"]),
            ("game_share", "avg((games > 0)::integer) %s", ["sessions.played_game"]),
        ] %}
        {{ steady(value | format(recent) if source | select("in", supplied) | list else "null") }} as {{ name }}_{{ days }}d,
        {% endfor %}
        {% endfor %}
        {% for column in ["day", "streak", "active_day_number", "usage_stock"] %}
        lag(active.{{ column }} ignore nulls) over (partition by learner_id order by day) as last_{{ column }},
        {% endfor %}
    from spine
    left join active using (learner_id, day)

)

select
    days.learner_id,
    learners.cohort,
    day,

    -- The day's own totals are outcomes. The as-of day has none yet.
    case when day < {{ as_of() }} then sessions is not null end as is_active,
    {% for column in ["sessions", "launches", "minutes"] + measures() %}
    case when day < {{ as_of() }} then coalesce({{ column }}, 0) end as {{ column }},
    {% endfor %}
    completions,
    games,
    {% if var("use_is_free") or not var("has_contracts") %}
    day >= signed_up_on as has_access,
    {% else %}
    coalesce(is_paid, false) or coalesce(day >= signed_up_on and day < trial_ends_on, false) as has_access,
    {% endif %}

    -- The rest is known on the morning of the day.
    {{ recent_columns() | join(", ") }},
    coalesce(last_active_day_number, 0) as past_active_days,
    (day - last_day)::integer as days_since_activity,
    coalesce(last_streak, 0) as latest_streak,
    {{ steady("coalesce(last_usage_stock * " ~ stock_left_after("day - last_day - 1") ~ ", 0)") }} as usage_stock,
    (day - signed_up_on)::integer as tenure_days,
    {{ contract_state("day", "states", "trial_ends_on") }} as contract_state,
    coalesce(past_terms, 0) as past_terms,
    paid_until,
    cancel_requested_on is not null as has_asked_to_cancel
from looking_back as days
inner join learners on days.learner_id = learners.learner_id
asof left join {{ ref("contract_states") }} as states on days.learner_id = states.learner_id and day >= states.from_day
