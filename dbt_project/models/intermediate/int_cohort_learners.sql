select *
from {{ ref("learners") }}
{% if setting("cohorts") is not none %}
where cohort in (select unnest({{ setting("cohorts") }}::varchar[]))
{% endif %}
