-- Periods are counted from the states known each morning, so that no later event renumbers them.
with leading_terms as (

    select learner_id, term_number, spell_number, terms.plan, min(from_day) as from_day
    from {{ ref("contract_states") }}
    inner join {{ ref("term_traits") }} as terms using (learner_id, term_number)
    group by all

),

marked as (

    select *, (spell_number, plan) is distinct from lag((spell_number, plan)) over in_order as starts_clock
    from leading_terms
    window in_order as (partition by learner_id order by from_day)

),

clocks as (

    select *, count_if(starts_clock) over (partition by learner_id order by from_day) as clock_number from marked

),

numbered as (

    select
        learner_id,
        term_number,
        row_number() over in_clock as renewal_number,
        first(term_number) over in_clock as first_term_number
    from clocks
    window in_clock as (partition by learner_id, clock_number order by from_day)

),

positions as (

    select
        learner_id,
        day,
        terms.cohort,
        terms.plan,
        unit,
        case when unit = 'week' then greatest(day - term_starts_on, 0) // 7 + 1 else renewal_number end::integer as period,
        term_starts_on,
        -- A pause has no known end, so it is taken to last one more term.
        coalesce(paid_until, case when unit = 'renewal' then greatest(term_ends_on, day + term_days) end) as paid_until,
        term_days,
        term_months,
        terms.renewal_price,
        is_paused,
        cancel_requested_on is not null as has_asked_to_cancel,
        first_term_number
    from {{ ref("learner_snapshots") }}
    inner join numbered using (learner_id, term_number)
    inner join {{ ref("term_traits") }} as terms using (learner_id, term_number)
    where contract_state in ('paid', 'grace')

),

-- Seats and add-ons are taken to renew with the main subscription.
addons as (

    select positions.learner_id, day, sum(traits.mrr::decimal(28, 6))::double as addon_mrr
    from {{ ref("contract_terms") }} as terms
    inner join {{ ref("term_traits") }} as traits using (learner_id, term_number)
    inner join positions on terms.learner_id = positions.learner_id
    where terms.is_addon and terms.starts_on < day and day <= {{ or_forever("counts_until") }}
        and not (is_top_up and terms.paid_until <= positions.term_starts_on)
    group by positions.learner_id, day

)

select
    positions.* exclude (first_term_number, renewal_price),
    positions.renewal_price + coalesce(addon_mrr * positions.term_months, 0) as price,
    traits.trial_active_days,
    traits.age,
    traits.is_promotion
from positions
left join addons using (learner_id, day)
inner join {{ ref("term_traits") }} as traits
    on positions.learner_id = traits.learner_id and positions.first_term_number = traits.term_number
