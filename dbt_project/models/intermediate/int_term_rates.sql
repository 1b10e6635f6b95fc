{% set month = days_per_month() %}

with terms as (

    select
        *,
        renews and ends_on is not null as is_recurring,
        (ends_on - starts_on)::integer as days,
        round(days / {{ month }})::integer as nearest_months,
        starts_on + to_months(nearest_months) = ends_on as is_on_calendar,
        days = 28 and not is_on_calendar as is_four_weeks,
        lag(days) over on_plan as days_before,
        lag(price) over on_plan as price_before
    from {{ ref("contract_terms") }}
    window on_plan as (partition by learner_id, subscription_number, plan, is_top_up order by term_number)

),

measured as (

    select
        *,
        case
            -- A February is four weeks too, so its neighbours tell which it is.
            when days = 28 and (lag(is_four_weeks) over on_plan or lead(is_four_weeks) over on_plan) then false
            when is_on_calendar then true
            -- Calendar months differ in length, so a term within three days of a whole number of them is that number.
            else days > 28 and abs(days - {{ month }} * nearest_months) <= 3 and not is_top_up
        end as is_whole_months,
        coalesce(
            case when is_repeated or not is_top_up then cycle_months end,
            if(is_whole_months, nearest_months, days / {{ month }})
        )::double as own_months
    from terms
    window on_plan as (partition by learner_id, subscription_number, plan, is_top_up order by term_number)

),

lengths as (

    select
        plan,
        own_months,
        median(price) filter (price > 0) as usual_price,
        bool_or(days = days_before and price is not distinct from price_before) as is_renewed_alike,
        row_number() over (partition by plan order by count(*) desc, own_months desc) = 1 as is_commonest
    from measured
    where is_recurring and not is_top_up
    group by plan, own_months

),

-- An odd term has a length that its plan is not sold at: a short last one, or one that moves the billing day.
marked as (

    select
        measured.*,
        coalesce(is_recurring and not is_top_up and cycle_months is null and case
            when is_whole_months then price = price_before and days < days_before - 15
            else not (is_renewed_alike or is_commonest)
        end, false) as is_odd,
        case when is_recurring and not is_odd and not is_top_up and price is distinct from 0
            then struct_pack(months := own_months, price := price)
        end as regular
    from measured
    left join lengths using (plan, own_months)

),

compared as (

    select
        marked.*,
        coalesce(
            last_value(regular ignore nulls) over (on_plan rows between unbounded preceding and current row),
            first_value(regular ignore nulls) over (on_plan rows between current row and unbounded following),
            struct_pack(months := commonest.own_months, price := commonest.usual_price)
        ) as usual
    from marked
    left join lengths as commonest on marked.plan = commonest.plan and commonest.is_commonest
    window on_plan as (partition by learner_id, subscription_number, marked.plan order by term_number)

),

rated as (

    select
        *,
        -- It cost either a full term's price or a share of it. The nearer of the two tells which.
        coalesce(
            is_odd and own_months < 2 * usual.months
                and abs(price - usual.price) < abs(price - usual.price * own_months / usual.months),
            false
        ) as is_at_full_price,
        case when is_recurring
            then (price - if(is_top_up, credited, 0)) / if(is_at_full_price, usual.months, own_months)
        end as mrr,
        if(is_odd and (is_at_full_price or days not in (7, 14, 28)), usual.months, own_months) as term_months
    from compared

)

select
    learner_id,
    term_number,
    -- One name that is sold at several lengths is several plans, each with a curve of its own.
    case
        when not is_recurring or is_top_up or count(distinct term_months) filter (is_recurring and not is_top_up) over by_name = 1
            then plan
        when term_months = 1 then plan || ' (1 month)'
        when term_months % 1 = 0 then plan || ' (' || term_months::integer || ' months)'
        else plan || ' (' || round(term_months * {{ month }})::integer || ' days)'
    end as plan,
    if(is_recurring, 'renewal', 'week') as unit,
    if(is_recurring and abs(days - term_months * {{ month }}) > 3, round(term_months * {{ month }}), days)::integer as term_days,
    term_months,
    mrr,
    case
        when not is_recurring then price
        -- After a free month, the price is the usual one again.
        when price = 0 then usual.price / usual.months * term_months
        when is_odd or is_top_up then mrr * term_months
        else price
    end as renewal_price
from rated
window by_name as (partition by plan)
