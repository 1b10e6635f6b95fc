with content as (

    select *, bool_or(is_catalogued) over () as has_catalogue from {{ ref("content") }}

)

select
    content.content_id,
    content.title,
    content.url,
    content.folder,
    content.kind,
    catalogue.course,
    catalogue.position,
    catalogue.min_age,
    catalogue.max_age,
    -- A catalogued item with no date was on offer before anybody launched it.
    case when is_catalogued then catalogue.published_on else content.published_on end as published_on,
    content.retired_on,
    -- Beside a catalogue, an item that only the launches name may be a preview of something unpublished.
    is_catalogued or not has_catalogue or {{ setting("recommend_offer_uncatalogued") }} as may_be_offered
from content
left join {{ ref("stg_content") }} as catalogue on content.content_id = catalogue.content_id
