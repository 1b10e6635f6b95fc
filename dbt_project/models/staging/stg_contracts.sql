with copies as (

    -- Intake has merged true duplicates, so rows that are still alike differ in a column such as a payment's id.
    select *, row_number() over (partition by rows) as copy_number
    from {{ source("raw", "contracts") }} as rows
    where {{ is_past("least(starts_at, purchased_at, cancel_requested_at)") }}

)

-- Rows that differ only in what happens later are one row until it does.
select distinct
    learner_id,
    subscription_id,
    copy_number,
    plan,
    least(starts_at, purchased_at, cancel_requested_at) as known_at,
    {{ day_of("starts_at") }} as starts_on,
    {{ day_after("ends_at") }} as ends_on,
    {{ day_of(if_past("purchased_at")) }} as purchased_on,
    case when bool_or(price <> 0) over () then price * {{ exchange_rate("currency") }} end as price,
    {{ currency_code("currency") }} as currency,
    -- Some systems switch `renews` off at a cancellation, which would turn the churn into a completion.
    coalesce(renews, true)
        or coalesce({{ is_past("cancel_requested_at") }} and bool_or(renews) over (partition by plan), false) as renews,
    -- Most switch this off at a cancellation, and copied to earlier mornings it would give the outcome away.
    {{ "auto_renew" if setting("auto_renew_is_as_bought") else "null::boolean" }} as auto_renew,
    copies.auto_renew as auto_renew_now,
    billing_months,
    case when billing_months is null then billing_days end as billing_days,
    {{ day_of(if_past("cancel_requested_at")) }} as cancel_requested_on,
    {{ day_after(if_past("ended_at")) }} as ended_on
from copies
