-- A term that lies inside another one buys no time, so its end is no decision.
with extending as (

    select *
    from {{ ref("contract_terms") }}
    window earlier as (
        partition by learner_id, spell_number order by starts_on, paid_until desc nulls first, term_number desc
        rows between unbounded preceding and 1 preceding
    )
    qualify coalesce({{ or_forever("paid_until") }} > max({{ or_forever("paid_until") }}) over earlier, true)

),

neighbours as (

    select
        *,
        lag(plan) over in_spell is distinct from plan as starts_clock,
        lead(plan) over in_spell as next_plan
    from extending
    window in_spell as (partition by learner_id, spell_number order by term_number)

),

clocks as (

    select
        *,
        (count_if(starts_clock) over (partition by learner_id order by term_number))::integer as clock_number,
        paid_until + {{ var("grace_days") }} < {{ as_of() }} as is_decided
    from neighbours

)

select
    learner_id,
    cohort,
    term_number,
    spell_number,
    clock_number,
    (row_number() over (partition by learner_id, clock_number order by term_number))::integer as period,
    plan,
    price,
    starts_on,
    paid_until as due_on,
    is_decided,
    case when is_decided then next_plan is not null end as has_renewed,
    case when is_decided then next_plan end as next_plan
from clocks
where renews and paid_until is not null
