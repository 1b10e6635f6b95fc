select
    has_renewed,
    (next_terms.known_on - due_on)::integer as renewal_day,
    (terms.cancel_requested_on - due_on)::integer as request_day,
    count(*) as decisions
from {{ ref("renewal_decisions") }} as decisions
inner join {{ ref("contract_terms") }} as terms using (learner_id, term_number)
left join {{ ref("contract_terms") }} as next_terms
    on decisions.learner_id = next_terms.learner_id and decisions.next_term_number = next_terms.term_number
where is_decided
group by all
