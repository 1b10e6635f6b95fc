select
    content_id,
    title,
    nullif(array_to_string([trim(part) for part in string_split(folder, '/') if trim(part) <> ''], '/'), '') as folder,
    course,
    kind,
    url,
    {{ day_of("published_at") }} as published_on,
    {{ day_of("retired_at") }} as retired_on
from {{ source("raw", "content") }}
where published_at is null or {{ is_past("published_at") }}
