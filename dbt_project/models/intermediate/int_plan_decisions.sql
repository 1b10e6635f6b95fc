with named as (

    select
        decisions.* replace (terms.plan as plan, next_terms.plan as next_plan),
        lag(terms.plan) over (partition by decisions.learner_id, clock_number order by decisions.term_number)
            is distinct from terms.plan as starts_clock
    from {{ ref("renewal_decisions") }} as decisions
    inner join {{ ref("term_traits") }} as terms using (learner_id, term_number)
    left join {{ ref("term_traits") }} as next_terms
        on decisions.learner_id = next_terms.learner_id and decisions.next_term_number = next_terms.term_number

),

clocks as (

    select
        *,
        max(case when starts_clock then term_number end) over (partition by learner_id order by term_number) as first_term_number
    from named

)

select * exclude (starts_clock, clock_number) replace (
    (row_number() over (partition by learner_id, first_term_number order by term_number))::integer as period
)
from clocks
