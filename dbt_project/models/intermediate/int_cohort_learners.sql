select *
from {{ ref("learners") }}
where cohort in (select unnest({{ var("cohorts") }}::varchar[]))
