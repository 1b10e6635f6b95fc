-- The day of sign-up is day 1, so day 15 is `signed_up_on + 14`.
with learners as (

    select learner_id, signed_up_on from {{ ref("learners") }}

),

stayers as (

    select distinct learner_id, true as was_active
    from {{ ref("active_days") }}
    inner join learners using (learner_id)
    where day - signed_up_on between 14 and 41

),

first_purchases as (

    select learner_id, min(starts_on) as bought_on from {{ ref("spells") }} group by learner_id

),

first_renewals as (

    select learner_id, first(has_renewed order by due_on, has_renewed) as has_renewed
    from {{ ref("renewal_decisions") }}
    inner join learners using (learner_id)
    where due_on >= signed_up_on + 14
    group by learner_id

)

select
    learner_id,
    case when signed_up_on + 42 <= {{ as_of() }} then coalesce(was_active, false) end as has_stayed,
    case
        when {{ setting("has_contracts") }} and signed_up_on + 60 <= {{ as_of() }}
            and {{ or_forever("bought_on") }} >= signed_up_on + 14
            then {{ or_forever("bought_on") }} < signed_up_on + 60
    end as has_bought,
    has_renewed
from learners
left join stayers using (learner_id)
left join first_purchases using (learner_id)
left join first_renewals using (learner_id)
