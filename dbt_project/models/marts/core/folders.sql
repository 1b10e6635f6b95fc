with paths as (

    select string_split(folder, '/') as parts
    from {{ ref("content") }}
    where folder is not null

),

ancestors as (

    select parts, unnest(generate_series(1, len(parts))) as depth from paths

)

select
    array_to_string(parts[:depth], '/') as folder,
    case when depth > 1 then array_to_string(parts[:depth - 1], '/') end as parent,
    parts[depth] as name,
    depth::integer as depth,
    count(*) as items
from ancestors
group by all
