with terms as (

    select *, (ends_on - starts_on)::integer as term_days from {{ ref("contract_terms") }}

),

daily_prices as (

    select plan, starts_on, median(price) as price from terms group by plan, starts_on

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
        on days.plan = offers.plan
        and days.starts_on >= offers.starts_on
        and days.starts_on < {{ or_forever("offers.ends_on") }}
    where offers.is_promotion

)

select
    terms.learner_id,
    terms.term_number,
    terms.cohort,
    terms.plan,
    terms.price,
    case when terms.renews and terms.ends_on is not null then 'renewal' else 'week' end as unit,
    terms.term_days,
    -- Calendar months differ in length, so a term within three days of a whole number of them is that number.
    case
        when term_days >= 28 and abs(term_days - 30.4375 * round(term_days / 30.4375)) <= 3
            then round(term_days / 30.4375)
        else term_days / 30.4375
    end::double as term_months,
    trials.active_days as trial_active_days,
    learners.age,
    case
        when exists (from {{ ref("stg_offers") }} where is_promotion) then promotions.plan is not null
        else terms.price < 0.85 * usual_prices.usual_price
    end as is_promotion
from terms
inner join {{ ref("learners") }} as learners on terms.learner_id = learners.learner_id
inner join usual_prices on terms.plan = usual_prices.plan and terms.starts_on = usual_prices.starts_on
left join promotions on terms.plan = promotions.plan and terms.starts_on = promotions.starts_on
left join {{ ref("trial_summaries") }} as trials on terms.learner_id = trials.learner_id
