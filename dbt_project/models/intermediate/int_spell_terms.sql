with on_plan as (

    select *, {{ follows_a_gap("learner_id, plan", "billed_number") }} as opens_stay
    from {{ ref("billed_terms") }}

),

stays as (

    select *, count_if(opens_stay) over (partition by learner_id, plan order by billed_number) as stay_number from on_plan

),

-- Free time is part of a spell only where it follows paid time on the same plan.
paid as (

    select * exclude (opens_stay, stay_number)
    from stays
    qualify bool_or(not is_free) over (partition by learner_id, plan, stay_number order by billed_number)

),

marked as (

    select *, {{ follows_a_gap("learner_id", "billed_number") }} as opens_spell from paid

),

numbered as (

    select
        *,
        (row_number() over so_far)::integer as term_number,
        (count_if(opens_spell) over so_far)::integer as spell_number,
        max(case when opens_spell then starts_on end) over so_far as spell_starts_on
    from marked
    window so_far as (partition by learner_id order by billed_number)

)

-- Buying ahead extends a spell at once, but starts none before its day.
select * exclude (opens_spell, spell_starts_on) replace (greatest(known_on, spell_starts_on) as known_on)
from numbered
where spell_starts_on < {{ as_of() }}
