with extending as ({{ extending_terms() }}),

neighbours as (

    select
        extending.*,
        lag(plan) over in_spell is distinct from plan as starts_clock,
        lead(plan) over in_spell as next_plan,
        lead(term_number) over in_spell as next_term_number,
        -- While an add-on runs on, the subscriber has not left.
        if(next_term_number is null, spells.paid_until, held_until) as due_on
    from extending
    inner join {{ ref("spells") }} as spells using (learner_id, spell_number)
    window in_spell as (partition by learner_id, spell_number order by term_number)

),

clocks as (

    select
        *,
        (count_if(starts_clock) over (partition by learner_id order by term_number))::integer as clock_number,
        -- A term that is stopped early waits for its scheduled end. Otherwise a young plan would show its leavers alone.
        greatest(ends_on, {{ or_forever("due_on") }}) + {{ setting("grace_days") }} < {{ as_of() }} as is_decided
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
    coalesce(due_on, paid_until) as due_on,
    is_decided,
    case when is_decided then next_plan is not null end as has_renewed,
    case when is_decided then next_plan end as next_plan,
    case when is_decided then next_term_number end as next_term_number
from clocks
where renews and ends_on is not null
