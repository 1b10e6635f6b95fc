with members as (

    select learner_id, household_id, signed_up_on
    from {{ ref("learners") }}
    where household_id is not null
    qualify count(*) over (partition by household_id) > 1

),

events as (

    select distinct learner_id, cancel_requested_on + 1 as known_on, 'cancellation' as kind
    from {{ ref("contract_terms") }}
    where cancel_requested_on is not null

    union all

    select learner_id, decided_on, 'churn'
    from {{ ref("spells") }}
    where status = 'churned'

),

own as (

    select
        members.learner_id,
        household_id,
        day,
        count(*) filter (kind = 'cancellation') as cancellations,
        count(*) filter (kind = 'churn') as churns
    from members
    inner join {{ ref("int_snapshot_days") }} on signed_up_on < day
    left join events on members.learner_id = events.learner_id and known_on between day - 89 and day
    group by all

)

-- The household's total less one's own stays linear when a whole school shares a household id.
select
    learner_id,
    day,
    (count(*) over household - 1)::integer as siblings,
    (sum(cancellations) over household - cancellations)::integer as sibling_cancellations_90d,
    (sum(churns) over household - churns)::integer as sibling_churns_90d
from own
window household as (partition by household_id, day)
qualify siblings > 0
