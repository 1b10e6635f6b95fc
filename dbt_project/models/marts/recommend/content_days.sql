select
    content_id,
    day,
    count(*)::integer as launches,
    count(distinct learner_id)::integer as learners,
    {{ steady("coalesce(sum(duration_seconds), 0) / 60") }} as minutes
from {{ ref("stg_launches") }}
group by content_id, day
