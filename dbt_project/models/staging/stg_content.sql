-- An item has a row for each of its courses. The earliest describes it, and the strictest age limits hold.
with items as (

    select
        * replace (
            case when bool_and(published_at is not null) over item then min(published_at) over item end as published_at,
            max(min_age) over item as min_age,
            min(max_age) over item as max_age,
            case when bool_and(retired_at is not null) over item then max(retired_at) over item end as retired_at
        )
    from {{ source("raw", "content") }}
    where published_at is null or {{ is_past("published_at") }}
    window item as (partition by content_id)
    qualify row_number() over (partition by content_id order by course is null, published_at nulls first, course) = 1

)

select
    content_id,
    title,
    nullif(array_to_string([trim(part) for part in string_split(folder, '/') if trim(part) <> ''], '/'), '') as folder,
    course,
    kind,
    url,
    position,
    min_age,
    max_age,
    {{ day_of("published_at") }} as published_on,
    {{ day_of("retired_at") }} as retired_on
from items
