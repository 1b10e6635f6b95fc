with first_launches as (

    select content_id, min(day) as first_launched_on
    from {{ ref("stg_launches") }}
    group by content_id

)

select
    content_id,
    title,
    folder,
    kind,
    url,
    coalesce(published_on, first_launched_on) as published_on,
    retired_on,
    catalogue.content_id is not null as is_catalogued,
    {{ or_forever("retired_on") }} > {{ as_of() }} as is_available
from {{ ref("stg_content") }} as catalogue
full join first_launches using (content_id)
