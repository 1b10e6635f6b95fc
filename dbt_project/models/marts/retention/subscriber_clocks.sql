-- Periods are counted from the states known each morning, so that no later event renumbers them.
with leading_terms as (

    select learner_id, term_number, spell_number, plan, min(from_day) as from_day
    from {{ ref("contract_states") }}
    where term_number is not null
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
        case when unit = 'week' then (day - term_starts_on) // 7 + 1 else renewal_number end::integer as period,
        term_starts_on,
        paid_until,
        term_days,
        term_months,
        terms.price,
        cancel_requested_on is not null as has_asked_to_cancel,
        first_term_number
    from {{ ref("learner_snapshots") }}
    inner join numbered using (learner_id, term_number)
    inner join {{ ref("term_traits") }} as terms using (learner_id, term_number)
    where contract_state in ('paid', 'grace')

)

select
    positions.* exclude (first_term_number),
    traits.trial_active_days,
    traits.age,
    traits.is_promotion
from positions
inner join {{ ref("term_traits") }} as traits
    on positions.learner_id = traits.learner_id and positions.first_term_number = traits.term_number
