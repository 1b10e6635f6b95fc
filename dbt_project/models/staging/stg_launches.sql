{% set longest = 60 * setting("max_session_minutes") %}

-- A row with a date alone may hold a whole day's total, so it is not cut off.
select
    * replace (if(has_time and duration_seconds > {{ longest }}, {{ longest }}, duration_seconds) as duration_seconds),
    {{ day_of("launched_at") }} as day
from {{ source("raw", "launches") }}
where {{ is_past("launched_at") }}
