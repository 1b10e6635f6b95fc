with by_learner as (

    {% for model, last_day in [
        ("learners", "greatest(signed_up_on, trial_ends_on)"),
        ("stg_sessions", "day"),
        ("stg_launches", "day"),
        ("stg_messages", "sent_on"),
        ("stg_contracts", "greatest(starts_on, cancel_requested_on, ended_on, " ~ or_forever("coalesce(ends_on, ended_on)") ~ ")"),
        ("int_pauses", or_forever("ends_on")),
    ] %}
    select learner_id, sum(hash(hash(own_rows))) as fingerprint, max({{ last_day }}) as last_day, count(*) as input_rows
    from {{ ref(model) }} as own_rows
    group by learner_id
    union all
    {% endfor %}
    -- `active_days` holds back what falls on the as-of day in a learner's own zone, so it changes a day later.
    select learner_id, sum(hash(started_at)), max(day), 0
    from {{ ref("int_activity") }}
    inner join {{ ref("learners") }} using (learner_id)
    where day = {{ as_of() }} - 1 and {{ own_day("started_at", "day", "has_time", "timezone") }} > day
    group by learner_id

)

select
    cohort,
    count(distinct learner_id)::integer as learners,
    sum(input_rows)::bigint as input_rows,
    sum(fingerprint)::varchar as fingerprint,
    least({{ as_of() }}, max(last_day) + {{ setting("grace_days") }} + 60) as changes_until
from by_learner
inner join {{ ref("learners") }} using (learner_id)
group by cohort
