select
    *,
    {{ day_of("launched_at") }} as day
from {{ source("raw", "launches") }}
where {{ is_past("launched_at") }}
