{% set grace = setting("grace_days") %}
{% set early_days = 14 %}

with learners as (

    select *, greatest(signed_up_on + 30, trial_ends_on + {{ grace }}) as last_day_to_convert
    from {{ ref("learners") }}
    anti join (from {{ ref("term_traits") }} where is_carried_over) using (learner_id)
    where {{ setting("has_contracts") }}

),

first_terms as (

    select learner_id, terms.plan, terms.starts_on, renewal_price, term_months, has_renewed, due_on
    from {{ ref("term_traits") }} as terms
    left join {{ ref("renewal_decisions") }} using (learner_id, term_number)
    where term_number = 1

),

payments as (

    select learner_id, sum(earned::decimal(28, 6))::double as revenue
    from {{ ref("term_traits") }}
    inner join learners using (learner_id)
    where starts_on < signed_up_on + 90
    group by learner_id

),

-- Only the start of the term counts. Later on, those who have made up their minds to leave take nothing.
early_use as (

    select learner_id, least(starts_on + {{ early_days }}, due_on) as until_day from first_terms where has_renewed is not null

),

activity as (

    select learner_id, count(*) as early_active_days
    from {{ ref("active_days") }}
    inner join early_use using (learner_id)
    where day < until_day
    group by learner_id

),

courses as (

    select
        learner_id,
        list_sort(list(distinct coalesce(course, nullif(split_part(folder, '/', 1), ''), title, content_id))) as early_courses
    from {{ ref("interactions") }}
    inner join early_use using (learner_id)
    left join {{ ref("stg_content") }} using (content_id)
    where first_launched_on < until_day
    group by learner_id

)

select
    learner_id,
    cohort,
    country,
    program,
    age,
    {% for attribute in setting("attributes") %}{{ attribute }},{% endfor %}
    case when last_day_to_convert < {{ as_of() }} then coalesce(starts_on <= last_day_to_convert, false) end as has_converted,
    case when signed_up_on + 90 <= {{ as_of() }} and exists (from payments where revenue is not null)
        then coalesce(revenue, 0)
    end as revenue_90d,
    plan,
    renewal_price as price,
    term_months,
    has_renewed,
    coalesce(early_active_days, 0)::integer as early_active_days,
    early_courses
from learners
left join first_terms using (learner_id)
left join payments using (learner_id)
left join activity using (learner_id)
left join courses using (learner_id)
