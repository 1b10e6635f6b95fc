{% set is_free = setting("use_is_free") or not setting("has_contracts") %}

select
    days.learner_id,
    days.cohort,
    day,
    is_active,
    case when is_active then coalesce(completions > 0, true) end as has_completion,
    case when coalesce(completions > 0, is_active) then games > 0 end as has_game,
    usage_stock,
    latest_streak as streak,
    days_since_activity as recency,
    tenure_days as lifetime,
    case when days.past_terms > 0 then greatest(day - days.paid_until, 0)::integer end as days_since_contract,
    days.past_terms as past_contracts,
    contract_state
from {{ ref("learner_days") }} as days
{% if is_free %}
{{ join_contract_states("days") }}
{% endif %}
-- Signing up is itself a visit, and a learner whom only the logs name is active on that day by definition.
where has_access and tenure_days > 0
{% if is_free %}
    -- After a longer silence a day has a row only because it was active.
    and (days_since_activity <= 31 or tenure_days <= 13 or contract_state = 'trial' or contract_state = 'paid' and is_paid)
{% endif %}
