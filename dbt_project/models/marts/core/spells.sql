{% set reach = "(" ~ or_forever("held_until") ~ ", renews, term_number)" %}

with chained as (

    select
        learner_id,
        cohort,
        spell_number,
        min(starts_on) as starts_on,
        count_if(not is_addon)::integer as terms,
        arg_min(plan, (is_addon, term_number)) as first_plan,
        arg_max(plan, (not is_addon, {{ reach }})) as last_plan,
        arg_max(struct_pack(held_until, ends_on, ended_on, renews, cancel_requested_on), {{ reach }}) as last_term,
        max({{ last_day_to_renew("held_until", "renews") }}) as last_day_to_renew
    from {{ ref("contract_terms") }}
    group by learner_id, cohort, spell_number

)

select
    learner_id,
    cohort,
    spell_number,
    starts_on,
    last_term.held_until as paid_until,
    terms,
    first_plan,
    last_plan,
    last_term.renews,
    last_term.cancel_requested_on,
    case
        when {{ or_forever("last_term.held_until") }} >= {{ as_of() }} then 'active'
        when last_day_to_renew >= {{ as_of() }} then 'undecided'
        when last_term.renews or last_term.ended_on < {{ or_forever("last_term.ends_on") }} then 'churned'
        else 'completed'
    end as status,
    case when last_day_to_renew < {{ as_of() }} then last_day_to_renew + 1 end as decided_on
from chained
