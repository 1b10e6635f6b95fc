select distinct
    learner_id,
    trim(experiment) as experiment,
    case when lower(trim(variant)) = 'control' then 'control' else trim(variant) end as variant,
    assigned_at,
    {{ day_of("assigned_at") }} as assigned_on
from {{ source("raw", "assignments") }}
where {{ is_past("assigned_at") }}
