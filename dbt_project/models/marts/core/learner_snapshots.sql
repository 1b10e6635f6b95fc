with spans as (

    select learner_id, min(day) + 1 as first_day, max(day) + 90 as last_day
    from {{ ref("active_days") }}
    group by learner_id

    union all

    select learner_id, starts_on + 1, {{ or_forever("decided_on") }} from {{ ref("spells") }}

    union all

    select learner_id, starts_on + 1, ends_on from {{ ref("trial_summaries") }}

),

spine as (

    select learner_id, day from spans inner join {{ ref("int_snapshot_days") }} on day between first_day and last_day
    union
    select learner_id, {{ as_of() }} from {{ ref("learners") }}

),

states as ({{ learner_state_at("spine") }})

select
    states.*,
    coalesce(siblings, 0) as siblings,
    coalesce(sibling_cancellations_90d, 0) as sibling_cancellations_90d,
    coalesce(sibling_churns_90d, 0) as sibling_churns_90d
from states
left join {{ ref("household_snapshots") }} using (learner_id, day)
-- The spans above look ahead; whether a row is kept must depend on its own past alone.
where day = {{ as_of() }} or tenure_days > 0 and (days_since_activity <= 90 or contract_state in ('trial', 'paid', 'grace'))
