with terms as (

    select * from {{ ref("contract_terms") }} where is_top_up is not true and price is distinct from 0

),

calendar as (

    select {{ as_of() }} - days_back::integer as day
    from generate_series(0, {{ setting("habits_history_days") }}) as days (days_back)

),

plans as (

    select plan, median((ends_on - starts_on) / 30.4375) as months from terms group by plan

),

-- Where offers overlap, the cheapest is the one that a buyer takes.
listed as (

    select day, plan, min(price) as price, arg_min(billing_months, (price, billing_months)) as months
    from calendar
    inner join {{ ref("stg_offers") }} on day >= starts_on and day < {{ or_forever("ends_on") }}
    group by day, plan

),

sales as (

    select plan, starts_on, median(price) as price from terms group by plan, starts_on

),

going_prices as (

    select
        plan,
        starts_on,
        median(price) over (partition by plan order by starts_on rows between 6 preceding and current row) as price
    from sales

),

-- Earlier purchases alone: the day's own would tell the model what was chosen.
inferred as (

    select day, plans.plan, price
    from calendar
    cross join plans
    asof inner join going_prices on plans.plan = going_prices.plan and day > starts_on
    where day - starts_on <= 400 and not exists (from {{ ref("stg_offers") }})

),

offers as (

    select *, false as is_inferred from listed
    union all by name
    select *, true as is_inferred from inferred

)

select day, plan, price::double as price, coalesce(offers.months, plans.months)::double as months, is_inferred
from offers
left join plans using (plan)
