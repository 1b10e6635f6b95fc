with renewals as (

    select *, count(*) over (partition by plan) as renewals from {{ ref("int_plan_decisions") }} where has_renewed

)

select
    renewals.plan,
    next_plan,
    next_terms.unit as next_unit,
    count(*) / any_value(renewals.renewals) as share,
    median(next_terms.renewal_price) as price,
    median(next_terms.term_months) as term_months
from renewals
inner join {{ ref("term_traits") }} as next_terms
    on renewals.learner_id = next_terms.learner_id and renewals.next_term_number = next_terms.term_number
where next_plan != renewals.plan
group by renewals.plan, next_plan, next_terms.unit
