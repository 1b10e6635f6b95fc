select
    plan,
    price,
    {{ day_of("starts_at") }} as starts_on,
    {{ day_of("ends_at") }} as ends_on,
    billing_months,
    coalesce(is_promotion, false) as is_promotion
from {{ source("raw", "offers") }}
where {{ is_past("starts_at") }}
