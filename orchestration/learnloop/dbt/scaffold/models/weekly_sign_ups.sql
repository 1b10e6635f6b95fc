select
    date_trunc('week', signed_up_on)::date as week,
    count(*)::integer as sign_ups
from {{ ref("learners") }}
group by week
