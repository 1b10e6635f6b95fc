with first_days as (

    select learner_id, min(day) as first_day from {{ ref("active_days") }} group by learner_id

),

spine as (

    select learner_id, day from {{ ref("return_examples") }}
    union
    select learner_id, day
    from first_days
    inner join (values ({{ as_of() }}), ({{ as_of() }} - 14)) as scored (day) on first_day < day

),

states as ({{ learner_state_at("spine") }}),

programs as (

    select learner_id, coalesce(program, '') as program, trial_ends_on from {{ ref("learners") }}

),

attendance as (

    select program, day, count(*) as learners
    from {{ ref("active_days") }}
    inner join programs using (learner_id)
    group by program, day

),

-- Adding 10 to both sides keeps the ratios of a small program near 1.
trends as (

    select
        mornings.program,
        mornings.day,
        {% set age = "mornings.day - attendance.day" %}
        (sum(if({{ age }} <= 7, learners, 0)) + 10) / (sum(learners) / 4 + 10) as program_trend_7d,
        (sum(if({{ age }} <= 3, learners, 0)) + 10) / (sum(if({{ age }} between 8 and 10, learners, 0)) + 10)
            as program_trend_3d
    from (select distinct program, day from spine inner join programs using (learner_id)) as mornings
    inner join attendance
        on mornings.program = attendance.program and attendance.day between mornings.day - 28 and mornings.day - 1
    group by mornings.program, mornings.day

)

select
    learner_id,
    day,
    {{ recent_columns() | join(", ") }},
    past_active_days,
    days_since_activity,
    latest_streak,
    usage_stock,
    tenure_days,
    day - first_day as days_since_first_activity,
    contract_state = 'paid' as is_paid,
    past_terms,
    paid_until - day as days_to_paid_until,
    trial_ends_on - day as days_to_trial_end,
    cancel_requested_on is not null as has_asked_to_cancel,
    coalesce(program_trend_7d, 1)::float as program_trend_7d,
    coalesce(program_trend_3d, 1)::float as program_trend_3d
from states
inner join first_days using (learner_id)
inner join programs using (learner_id)
left join trends using (program, day)
