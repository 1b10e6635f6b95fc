select
    learner_id,
    course,
    starts_on,
    nullif(max({{ or_forever("ends_on") }}), {{ or_forever("null") }}) as ends_on
from {{ ref("stg_enrolments") }}
group by learner_id, course, starts_on
