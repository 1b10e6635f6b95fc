with next_terms as (

    select
        decisions.plan,
        decisions.next_plan,
        arg_min(struct_pack(terms.unit, terms.price, terms.term_months), terms.term_number) as next_term
    from {{ ref("renewal_decisions") }} as decisions
    inner join {{ ref("term_traits") }} as terms
        on decisions.learner_id = terms.learner_id
        and decisions.next_plan = terms.plan
        and decisions.term_number < terms.term_number
    where decisions.next_plan != decisions.plan
    group by decisions.learner_id, decisions.term_number, decisions.plan, decisions.next_plan

),

renewals as (

    select plan, count_if(has_renewed) as renewals from {{ ref("renewal_decisions") }} group by plan

)

select
    plan,
    next_plan,
    next_term.unit as next_unit,
    count(*) / any_value(renewals) as share,
    median(next_term.price) as price,
    median(next_term.term_months) as term_months
from next_terms
inner join renewals using (plan)
group by plan, next_plan, next_term.unit
