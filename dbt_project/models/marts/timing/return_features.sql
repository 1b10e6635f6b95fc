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

states as ({{ learner_state_at("spine") }})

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
    cancel_requested_on is not null as has_asked_to_cancel
from states
inner join first_days using (learner_id)
inner join {{ ref("learners") }} using (learner_id)
