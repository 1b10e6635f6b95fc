{% set totals = ["active_days", "events", "new_items"] + measures() %}
{% set ranked = [
    "days_since_activity", "attendance_7d", "attendance_30d", "events_7d", "events_30d", "events_total",
    "active_days_total", "new_items_14d", "new_items_total", "tenure_days",
] %}

with snapshots as (

    select * from {{ ref("learner_snapshots") }} where contract_state in ('trial', 'paid', 'grace')

),

first_launches as (

    select learner_id, first_launched_on as day, count(*) as new_items from {{ ref("interactions") }} group by all

),

running_totals as (

    select
        learner_id,
        day,
        active_day_number as active_days,
        sum(sessions + launches) over so_far as events,
        {% for column in ["new_items"] + measures() %}
        sum({{ column }}) over so_far as {{ column }},
        {% endfor %}
    from {{ ref("active_days") }}
    left join first_launches using (learner_id, day)
    window so_far as (partition by learner_id order by day)

),

-- A window's total is the difference of two running totals, however long the window is.
usage as (

    select
        marks.learner_id,
        marks.day,
        {% for column in totals %}
        {% for days_back in [0, 14, 30, 60] %}
        coalesce(any_value({{ column }}) filter (days_back = {{ days_back }}), 0) as {{ column }}_{{ days_back }},
        {% endfor %}
        {% endfor %}
    from (select learner_id, day, unnest([0, 14, 30, 60]) as days_back from snapshots) as marks
    asof left join running_totals
        on marks.learner_id = running_totals.learner_id and marks.day - days_back > running_totals.day
    group by all

),

terms as (

    select
        learner_id,
        term_number,
        (row_number() over in_spell)::integer as terms_in_spell,
        min(starts_on) over in_spell as spell_starts_on,
        starts_on - case
            when lag(ended_on) over in_order < starts_on then lag(ended_on) over in_order
            else lag(ends_on) over in_order
        end as days_late,
        (plan <> lag(plan) over in_order) as has_changed_plan,
        case when plan = lag(plan) over in_order then price / nullif(lag(price) over in_order, 0) end as price_change
    from {{ ref("contract_terms") }}
    where is_addon is not true
    window
        in_order as (partition by learner_id order by term_number),
        in_spell as (partition by learner_id, spell_number order by term_number)

),

own as materialized (

    select
        snapshots.* exclude (term_number, term_starts_on, term_ends_on, cancel_requested_on),
        age,
        program,
        country,
        {% for attribute in setting("attributes") %}{{ attribute }},{% endfor %}
        case when contract_state = 'trial' then greatest(trial_ends_on, trial_until) end as trial_ends_on,
        (case when contract_state = 'trial' then greatest(trial_ends_on, trial_until) else paid_until end - day)::integer as days_left,
        (term_ends_on - term_starts_on)::integer as term_days,
        (day - spell_starts_on)::integer as spell_days,
        terms_in_spell,
        days_late::integer as days_late,
        has_changed_plan,
        price_change::float as price_change,
        cancel_requested_on is not null as has_asked_to_cancel,
        (day - cancel_requested_on)::integer as days_since_request,
        {% for column in totals %}
        {{ steady(column ~ "_0") }} as {{ column }}_total,
        {{ steady(column ~ "_0 - " ~ column ~ "_14") }} as {{ column }}_14d,
        {{ steady("ln((1 + greatest(" ~ column ~ "_0 - " ~ column ~ "_30, 0)) / (1 + greatest(" ~ column ~ "_30 - " ~ column ~ "_60, 0)))") }}
            as {{ column }}_trend,
        {% endfor %}
        (active_days_30 - active_days_60)::integer as active_days_month_before,
        (attendance_7d - attendance_30d)::float as attendance_trend,
        -- A fixed term is a course that a class takes together.
        hash(day, plan, case when not renews then term_ends_on end) as peer_group
    from snapshots
    inner join {{ ref("learners") }} using (learner_id)
    inner join usage using (learner_id, day)
    left join terms using (learner_id, term_number)

),

peers as (

    select
        peer_group,
        {% for column in ["attendance_7d", "attendance_30d", "events_7d", "events_30d", "active_days_total", "new_items_14d"] %}
        {{ steady("avg(" ~ column ~ ")") }} as peer_{{ column }},
        {% endfor %}
        avg(price) as peer_price
    from own
    group by peer_group

)

-- Ranking each distinct value once saves sorting all the rows for every column. Ties share the middle of their ranks,
-- so where all are alike each is at one half.
{% for column in ranked %}
, {{ column }}_ranks as (

    select
        peer_group,
        {{ column }} as value,
        (sum(count(*)) over (partition by peer_group order by {{ column }}) - count(*) / 2)
            / sum(count(*)) over (partition by peer_group) as rank
    from own
    group by peer_group, {{ column }}

)
{% endfor %}

select
    own.* exclude (peer_group),
    {% for column in ranked %}
    {{ column }}_ranks.rank::float as {{ column }}_rank,
    {% endfor %}
    peers.* exclude (peer_group, peer_price),
    -- Adding 1 to both sides keeps a ratio near 1 while a whole class is idle.
    {% for column in ["events_7d", "events_30d", "active_days_total", "new_items_14d"] %}
    {{ steady("(own." ~ column ~ " + 1) / (peer_" ~ column ~ " + 1)") }} as {{ column }}_to_peers,
    {% endfor %}
    {% for column in ["events_7d", "events_30d"] %}
    ({{ column }}_ranks.rank - events_total_ranks.rank)::float as {{ column }}_rank_change,
    {% endfor %}
    {{ steady("least(days_since_activity, 30) * peer_attendance_30d") }} as peer_days_missed,
    {{ steady("price / nullif(peer_price, 0)") }} as price_to_peers
from own
inner join peers on own.peer_group = peers.peer_group
{% for column in ranked %}
left join {{ column }}_ranks
    on own.peer_group = {{ column }}_ranks.peer_group and own.{{ column }} is not distinct from {{ column }}_ranks.value
{% endfor %}
