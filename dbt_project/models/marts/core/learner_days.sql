{#
    Sorting wide daily rows for window functions costs more than all the other tables together. So a day only counts
    the active days before it, and a 7- or 30-day total is the difference of two running sums over active days.
#}
{{ joins_as_written() }}
{% set supplied = setting("supplied_columns") %}
{% set totals = {"events": "sessions + launches"} %}
{% if "sessions.ended_at" in supplied or "launches.duration_seconds" in supplied %}
    {% do totals.update(minutes="minutes") %}
{% endif %}
{% set means = {} %}
{% for name, source, value in [
    ("score", "score", "score"),
    ("mood", "mood", "mood"),
    ("difficulty", "difficulty", "difficulty"),
    ("game_share", "played_game", "(games > 0)::integer"),
] if "sessions." ~ source in supplied %}
    {% do means.update({name: value}) %}
{% endfor %}

with learners as materialized (

    select learner_id, cohort, signed_up_on, trial_ends_on, (row_number() over (order by cohort))::integer as learner
    from {{ ref("int_cohort_learners") }}
    where {{ setting("has_activity") }}

),

-- Whole ten-thousandths keep the difference of two sums exact.
active as materialized (

    select
        learner,
        days.* exclude (learner_id, cohort),
        {% for name, value in dict(totals, **means).items() %}
        (sum((({{ value }})::double * 1e4)::bigint) over so_far)::bigint as {{ name }}_sum,
        {% endfor %}
        {% for name, value in means.items() %}
        count({{ value }}) over so_far as {{ name }}_count,
        {% endfor %}
    from {{ ref("active_days") }} as days
    inner join learners using (learner_id)
    window so_far as (partition by learner order by day rows unbounded preceding)

),

-- Rows go on until a day after the longest window has emptied. So counting rows back never reaches activity across a
-- gap, and an idle learner costs nothing.
spans as (

    select learner, day as first_day, day + 31 as last_day from active
    union all by name
    select learner, signed_up_on as first_day, greatest(signed_up_on + 13, trial_ends_on - 1) as last_day from learners
    union all by name
    select learner, starts_on as first_day, {{ or_forever("paid_until") }} - 1 as last_day
    from {{ ref("billed_terms") }}
    inner join learners using (learner_id)

),

new_days as (

    select
        learner,
        greatest(first_day, max(last_day) over earlier + 1) as first_day,
        least(last_day, {{ as_of() }}) as last_day
    from spans
    window earlier as (partition by learner order by first_day rows between unbounded preceding and 1 preceding)

),

spine as (

    select learner, first_day + unnest(generate_series(0, last_day - first_day))::integer as day
    from new_days
    where first_day <= last_day

),

counted as (

    select
        learner,
        day,
        active_day_number as today,
        {% for days in [0, 7, 30] %}
        (count(active_day_number) over (
            partition by learner order by day rows between unbounded preceding and {{ days + 1 }} preceding
        ))::integer as before_{{ days }},
        {% endfor %}
    from spine
    left join active using (learner, day)

),

days as (

    select * from counted inner join learners using (learner)

)

select
    days.learner_id,
    days.cohort,
    days.day,

    -- The day's own totals are outcomes. The as-of day has none yet.
    case when days.day < {{ as_of() }} then days.today is not null end as is_active,
    {% for column in ["sessions", "launches", "minutes"] + measures() %}
    case when days.day < {{ as_of() }} then coalesce(own.{{ column }}, 0) end as {{ column }},
    {% endfor %}
    own.completions,
    own.games,
    {% if setting("use_is_free") or not setting("has_contracts") %}
    days.day >= signed_up_on as has_access,
    {% else %}
    coalesce(is_paid or is_free or days.day >= signed_up_on and days.day < trial_ends_on, false) as has_access,
    {% endif %}

    -- The rest is known on the morning of the day.
    {% for days in [7, 30] %}
    ((before_0 - before_{{ days }}) / {{ days }})::float as attendance_{{ days }}d,
    ({{ recent_total("events_sum", days) }} // 10000)::integer as events_{{ days }}d,
    ({{ recent_total("minutes_sum", days) if "minutes" in totals else "null" }} / 1e4)::float as minutes_{{ days }}d,
    {% for name in ["score", "mood", "difficulty", "game_share"] %}
    {% if name in means -%}
    ({{ recent_total(name ~ "_sum", days) }} / 1e4 / nullif({{ recent_total(name ~ "_count", days) }}, 0))
    {%- else -%} null {%- endif %}::float as {{ name }}_{{ days }}d,
    {% endfor %}
    {% endfor %}
    before_0 as past_active_days,
    (days.day - back_0.day)::integer as days_since_activity,
    coalesce(back_0.streak, 0) as latest_streak,
    coalesce(back_0.usage_stock * {{ stock_left_after("days.day - back_0.day - 1") }}, 0)::float as usage_stock,
    (days.day - signed_up_on)::integer as tenure_days,
    {{ contract_state("days.day", "states", "trial_ends_on") }} as contract_state,
    coalesce(past_terms, 0) as past_terms,
    paid_until,
    cancel_requested_on is not null as has_asked_to_cancel
from days
left join active as own on days.learner = own.learner and days.today = own.active_day_number
{% for days in [0, 7, 30] %}
left join active as back_{{ days }}
    on days.learner = back_{{ days }}.learner and before_{{ days }} = back_{{ days }}.active_day_number
{% endfor %}
{{ join_contract_states("days") }}
