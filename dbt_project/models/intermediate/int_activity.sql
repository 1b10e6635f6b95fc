select learner_id, started_at, ended_at, day, has_time
from {{ ref("stg_sessions") }}

union all

select
    learner_id,
    launched_at as started_at,
    launched_at + to_seconds(duration_seconds) as ended_at,
    day,
    has_time
from {{ ref("stg_launches") }}
