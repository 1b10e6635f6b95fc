select distinct content_id, course
from {{ source("raw", "content") }}
where course is not null and (published_at is null or {{ is_past("published_at") }})
