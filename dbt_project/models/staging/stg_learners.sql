select
    * exclude (birth_date, trial_ends_at),
    {{ day_of("birth_date") }} as born_on,
    {{ day_of("trial_ends_at") }} as trial_ends_on
from {{ source("raw", "learners") }}
where {{ is_past("signed_up_at") }}
