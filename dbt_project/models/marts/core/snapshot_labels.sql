{% set grace = setting("grace_days") %}

with snapshots as (

    select learner_id, day, spell_number, paid_until, renews, contract_state in ('paid', 'grace') as is_in_spell
    from {{ ref("learner_snapshots") }}
    where day < {{ as_of() }}

)

-- A label is empty until it is known for everyone alike. Taking early answers would favour those who stay.
select
    snapshots.learner_id,
    snapshots.day,
    case when snapshots.day + 7 <= {{ as_of() }} then coalesce(next_active.day < snapshots.day + 7, false) end as is_active_7d,
    case
        when is_in_spell and {{ last_day_to_renew("snapshots.day + 29", "snapshots.renews") }} < {{ as_of() }}
            then status = 'churned' and spells.paid_until between snapshots.day and snapshots.day + 29
    end as has_left_30d,
    case
        when is_in_spell and snapshots.renews and snapshots.paid_until + {{ grace }} < {{ as_of() }}
            then {{ or_forever("spells.paid_until") }} <= snapshots.paid_until
    end as has_not_renewed
from snapshots
asof left join {{ ref("active_days") }} as next_active
    on snapshots.learner_id = next_active.learner_id and snapshots.day <= next_active.day
left join {{ ref("spells") }} as spells
    on snapshots.learner_id = spells.learner_id and snapshots.spell_number = spells.spell_number
