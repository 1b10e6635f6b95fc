select distinct
    learner_id,
    course,
    starts_at,
    {{ day_of("starts_at") }} as starts_on,
    {{ day_of(if_past("ends_at")) }} as ends_on
from {{ source("raw", "enrolments") }}
where {{ is_past("starts_at") }}
