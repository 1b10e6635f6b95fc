select
    least(links.learner_id, links.other_id) as learner_id,
    greatest(links.learner_id, links.other_id) as other_id,
    min({{ day_of("created_at") }}) as created_on
from {{ source("raw", "links") }} as links
where {{ is_past("created_at") }} and links.learner_id <> links.other_id
group by 1, 2
