{% set grace = setting("grace_days") %}

with learners as (

    select
        learner_id,
        signed_up_on,
        case when trial_ends_on > signed_up_on then trial_ends_on end as trial_ends_on
    from {{ ref("int_cohort_learners") }}
    -- Learners whom only a contract names would all seem to buy on their first day.
    where {{ setting("has_contracts") }} and (
        learner_id in (select learner_id from {{ ref("stg_learners") }})
        or learner_id in (select learner_id from {{ ref("active_days") }} where active_day_number = 1)
    )

),

spells as (

    select * from {{ ref("spells") }}

),

last_activity as (

    select learner_id, max(day) as last_active_on from {{ ref("active_days") }} group by learner_id

),

-- Time without a contract is cut into windows that are fixed in advance, whatever the learner goes on to do.
stretches as (

    select
        learner_id,
        'sign_up' as kind,
        signed_up_on as first_day,
        coalesce(trial_ends_on - signed_up_on, 1) as window_days,
        signed_up_on as last_day
    from learners

    union all by name

    select learner_id, 'trial_end' as kind, trial_ends_on as first_day, {{ grace }} + 1 as window_days, first_day as last_day
    from learners

    union all by name

    select
        learner_id,
        'later' as kind,
        coalesce(trial_ends_on + {{ grace }}, signed_up_on) + 1 as first_day,
        30 as window_days,
        greatest(signed_up_on, last_active_on) + 31 as last_day
    from learners
    left join last_activity using (learner_id)

    union all by name

    select
        learner_id,
        'lapsed' as kind,
        decided_on as first_day,
        30 as window_days,
        decided_on + 330 as last_day,
        spell_number
    from spells

),

windows as (

    select
        *,
        (first_day + unnest(generate_series(0, last_day - first_day, window_days))::integer) as day
    from stretches

),

unsubscribed as (

    select
        windows.learner_id,
        day,
        kind,
        (day + window_days::integer) as closes_on,
        case when next_spell.starts_on < closes_on then next_spell.first_plan end as chosen_plan
    from windows
    left join spells as next_spell
        on windows.learner_id = next_spell.learner_id and coalesce(windows.spell_number, 0) + 1 = next_spell.spell_number
    where day <= {{ or_forever("next_spell.starts_on") }}

),

-- The term comes from the decision: by the due day, an early renewal shows in the learner's contract state.
renewals as (

    select
        learner_id,
        due_on as day,
        'renewal' as kind,
        due_on + {{ grace }} + 1 as closes_on,
        next_plan as chosen_plan,
        terms.plan as due_plan,
        terms.price as due_price,
        terms.auto_renew as due_auto_renew,
        term_number as due_term_number
    from {{ ref("renewal_decisions") }}
    inner join {{ ref("contract_terms") }} as terms using (learner_id, term_number)
    where is_decided

),

spine as (

    select * from (from unsubscribed union all by name from renewals) where closes_on <= {{ as_of() }}
    union all by name
    select learner_id, {{ as_of() }} as day from {{ ref("int_cohort_learners") }} where {{ setting("has_contracts") }}

),

states as ({{ learner_state_at("spine") }}),

named as (

    select
        * replace (coalesce(kind, case contract_state
            when 'trial' then 'trial_end' when 'none' then 'later' when 'lapsed' then 'lapsed' else 'renewal'
        end) as kind)
    from states

)

select
    learner_id,
    cohort,
    day,
    kind,
    closes_on,
    chosen_plan,
    case when kind = 'renewal' then coalesce(due_plan, plan) end as current_plan,
    case when kind = 'renewal' then if(closes_on is null, price, due_price) end as current_price,
    kind = 'renewal' and coalesce(if(closes_on is null, auto_renew, due_auto_renew), false) as auto_renew,
    usage_stock,
    latest_streak as streak,
    days_since_activity::integer as recency,
    tenure_days::integer as lifetime,
    case kind when 'renewal' then 0 when 'lapsed' then day - paid_until end::integer as days_since_contract,
    coalesce(due_term_number, past_terms) as past_contracts
from named
inner join {{ ref("int_cohort_learners") }} using (learner_id)
where case kind
    when 'later' then least(tenure_days, days_since_activity) <= 31
    when 'lapsed' then day - paid_until <= 360 + {{ grace }}
    -- Today's row asks what the learner would choose now, which is no question once they have given notice.
    when 'renewal' then closes_on is not null or renews and paid_until is not null and cancel_requested_on is null
    else true
end
