-- Today's value is right for today's message, though it would leak the outcome to an earlier morning.
select learner_id, arg_max(auto_renew_now, (not is_addon, {{ or_forever("paid_until") }}, term_number)) as auto_renew
from {{ ref("contract_terms") }}
where auto_renew_now is not null and {{ or_forever("held_until") }} >= {{ as_of() }}
group by learner_id
