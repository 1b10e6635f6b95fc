with subscriptions as (

    select distinct learner_id, subscription_id from {{ ref("stg_contracts") }}

),

-- Where either side names no subscription, the pause holds for all of the learner's.
applied as (

    select distinct subscriptions.*, starts_on, {{ or_forever("ends_on") }} as ends_on
    from {{ ref("stg_pauses") }} as pauses
    inner join subscriptions using (learner_id)
    where coalesce(pauses.subscription_id = subscriptions.subscription_id, true)
        and starts_on < {{ or_forever("pauses.ends_on") }}

),

marked as (

    select *, coalesce(starts_on > max(ends_on) over earlier, true) as is_first
    from applied
    window earlier as (
        partition by learner_id, subscription_id order by starts_on, ends_on
        rows between unbounded preceding and 1 preceding
    )

),

numbered as (

    select *, count_if(is_first) over (partition by learner_id, subscription_id order by starts_on, ends_on) as pause_number
    from marked

)

select learner_id, subscription_id, min(starts_on) as starts_on, nullif(max(ends_on), {{ or_forever("null") }}) as ends_on
from numbered
group by learner_id, subscription_id, pause_number
