with terms as (

    select * from {{ ref("contract_terms") }}

),

next_starts as (

    select
        learner_id,
        term_number,
        cancel_requested_on,
        lead(starts_on) over (partition by learner_id, spell_number order by term_number) as next_starts_on
    from terms

)

select
    has_renewed,
    case when has_renewed then next_starts_on - due_on end::integer as renewal_day,
    (cancel_requested_on - due_on)::integer as request_day,
    count(*) as decisions
from {{ ref("renewal_decisions") }}
inner join next_starts using (learner_id, term_number)
where is_decided
group by all
