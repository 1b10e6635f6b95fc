-- It is made of the two logs, so their fingerprints cover it.
-- depends_on: {{ ref("int_activity") }}

with by_learner as (

    {% for model, last_day in [
        ("learners", "greatest(signed_up_on, trial_ends_on)"),
        ("stg_sessions", "day"),
        ("stg_launches", "day"),
        ("stg_messages", "sent_on"),
        ("stg_contracts", "greatest(starts_on, cancel_requested_on, ended_on, " ~ or_forever("coalesce(ends_on, ended_on)") ~ ")"),
        ("int_pauses", or_forever("ends_on")),
    ] %}
    select learner_id, sum(hash(hash(own_rows))) as fingerprint, max({{ last_day }}) as last_day
    from {{ ref(model) }} as own_rows
    group by learner_id
    {{ "union all" if not loop.last }}
    {% endfor %}

)

select
    cohort,
    count(distinct learner_id)::integer as learners,
    sum(fingerprint)::varchar as fingerprint,
    least({{ as_of() }}, max(last_day) + {{ setting("grace_days") }} + 60) as changes_until
from by_learner
inner join {{ ref("learners") }} using (learner_id)
group by cohort
