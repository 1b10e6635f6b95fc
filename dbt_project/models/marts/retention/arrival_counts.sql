{% set yesterday = "(" ~ as_of() ~ " - 1)" %}

with first_terms as (

    select learner_id, spell_number, traits.* exclude (learner_id)
    from {{ ref("contract_terms") }} as terms
    inner join {{ ref("term_traits") }} as traits using (learner_id, term_number)
    qualify term_number = min(term_number) over (partition by learner_id, spell_number)

),

-- A learner waits for their first spell from sign-up, and for each later one from the day the last was lost.
waits as (

    select learner_id, 'new' as kind, 1 as spell_number, signed_up_on as waits_from from {{ ref("learners") }}
    union all
    select learner_id, 'reactivated', spell_number + 1, decided_on - 1 from {{ ref("spells") }} where decided_on is not null

)

select
    kind,
    (({{ yesterday }} - least(waits_from, starts_on)) // 7)::integer as entered_weeks_ago,
    (({{ yesterday }} - starts_on) // 7)::integer as arrived_weeks_ago,
    plan,
    unit,
    count(*) as learners,
    median(term_months) as term_months,
    sum(renewal_price::decimal(28, 6))::double as price
from waits
left join first_terms using (learner_id, spell_number)
where is_carried_over is not true
group by all
