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
    min(sent_at) as sent_at,
    max(reason) as reason,
    -- The first may be a mail scanner's.
    max(opened_at) as opened_at,
    max(clicked_at) as clicked_at
from addressed
group by all
