with terms as (

    select
        terms.* exclude (plan),
        terms.plan as sold_as,
        rates.* exclude (learner_id, term_number)
    from {{ ref("contract_terms") }} as terms
    inner join {{ ref("int_term_rates") }} as rates using (learner_id, term_number)

),

daily_prices as (

    select plan, sold_as, starts_on, median(renewal_price) filter (is_top_up is not true) as price
    from terms
    group by all

),

usual_prices as (

    select
        plan,
        starts_on,
        median(price) over (
            partition by plan order by starts_on range between interval 180 days preceding and interval 1 day preceding
        ) as usual_price
    from daily_prices

),

promotions as (

    select distinct days.plan, days.starts_on
    from daily_prices as days
    inner join {{ ref("stg_offers") }} as offers
        on days.sold_as = offers.plan
        and days.starts_on >= offers.starts_on
        and days.starts_on < {{ or_forever("offers.ends_on") }}
    where offers.is_promotion

)

select
    terms.learner_id,
    terms.term_number,
    terms.cohort,
    terms.plan,
    terms.starts_on,
    terms.price,
    terms.price - terms.refunded as earned,
    terms.renewal_price,
    terms.mrr,
    terms.unit,
    terms.term_days,
    terms.term_months,
    terms.is_addon,
    terms.term_number = 1 and carried.learner_id is not null as is_carried_over,
    trials.active_days as trial_active_days,
    learners.age,
    case
        when exists (from {{ ref("stg_offers") }} where is_promotion) then promotions.plan is not null
        else terms.renewal_price < 0.85 * usual_prices.usual_price
    end as is_promotion
from terms
inner join {{ ref("learners") }} as learners on terms.learner_id = learners.learner_id
inner join usual_prices on terms.plan = usual_prices.plan and terms.starts_on = usual_prices.starts_on
left join promotions on terms.plan = promotions.plan and terms.starts_on = promotions.starts_on
left join {{ ref("trial_summaries") }} as trials on terms.learner_id = trials.learner_id
left join {{ ref("int_carried_over") }} as carried on terms.learner_id = carried.learner_id
