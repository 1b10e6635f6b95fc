select
    * replace ({{ if_past("ended_at") }} as ended_at),
    {{ day_of("started_at") }} as day
from {{ source("raw", "sessions") }}
where {{ is_past("started_at") }}
