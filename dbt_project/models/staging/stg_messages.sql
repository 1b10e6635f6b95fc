select distinct
    learner_id,
    message_id,
    reason,
    sent_at,
    {{ day_of("sent_at") }} as sent_on,
    {{ if_past("opened_at") }} as opened_at,
    {{ if_past("clicked_at") }} as clicked_at
from {{ source("raw", "messages") }}
where {{ is_past("sent_at") }}
