with logs as (

    select 'sessions' as log, max(day) as last_event_on from {{ ref("stg_sessions") }}
    union all
    select 'launches', max(day) from {{ ref("stg_launches") }}

)

select * from logs where last_event_on is not null
