select distinct
    learner_id,
    subscription_id,
    {{ day_of("starts_at") }} as starts_on,
    {{ day_after(if_past("ends_at")) }} as ends_on
from {{ source("raw", "pauses") }}
where {{ is_past("starts_at") }}
