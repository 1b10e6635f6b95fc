select
    coalesce(is_paid, false) as is_paid,
    isodow(local_started_at)::integer as weekday,
    hour(local_started_at)::integer as hour,
    count(*)::integer as visits
from (from {{ ref("visits") }} semi join {{ ref("study_learners") }} using (learner_id) where has_time) as visits
{{ join_contract_states("visits") }}
group by all
