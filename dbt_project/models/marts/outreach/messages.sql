with addressed as (

    select messages.*, coalesce(lower(trim(contact_email)), learner_id) as address
    from {{ ref("stg_messages") }} as messages
    inner join {{ ref("learners") }} using (learner_id)

)

select
    learner_id,
    -- Some services give one id to a whole mailing, so the id alone does not tell messages apart.
    md5(address || ' ' || coalesce(message_id || ' ' || sent_on, sent_at::varchar)) as message_id,
    message_id as given_id,
    sent_on,
    min(opened_at) as opened_at,
    min(clicked_at) as clicked_at
from addressed
group by all
