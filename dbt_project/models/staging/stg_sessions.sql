with sessions as (

    select
        * replace ({{ if_past("ended_at") }} as ended_at),
        started_at + to_minutes({{ setting("max_session_minutes") }}) as cut_off_at
    from {{ source("raw", "sessions") }}
    where {{ is_past("started_at") }}

)

select
    * exclude (cut_off_at) replace (if(ended_at > cut_off_at, cut_off_at, ended_at) as ended_at),
    {{ day_of("started_at") }} as day
from sessions
