-- Rows that differ only in what happens later are one row until it does.
select distinct
    learner_id,
    plan,
    starts_at,
    {{ day_of("starts_at") }} as starts_on,
    {{ day_of("ends_at") }} as ends_on,
    price,
    coalesce(renews, true) as renews,
    auto_renew,
    billing_months,
    {{ day_of(if_past("cancel_requested_at")) }} as cancel_requested_on,
    {{ day_of(if_past("ended_at")) }} as ended_on
from {{ source("raw", "contracts") }}
where {{ is_past("starts_at") }}
