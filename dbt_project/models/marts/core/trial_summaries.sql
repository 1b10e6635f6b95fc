with trial_rows as (

    select learner_id, starts_on, paid_until from {{ ref("billed_terms") }} where is_trial and starts_on < {{ as_of() }}

),

-- A trial is in `learners`, or else it is a first term at price 0.
trials as (

    select
        learner_id,
        cohort,
        if(trial_ends_on > signed_up_on, signed_up_on, trial_rows.starts_on) as starts_on,
        if(trial_ends_on > signed_up_on, trial_ends_on, trial_rows.paid_until) as ends_on
    from {{ ref("int_cohort_learners") }}
    left join trial_rows using (learner_id)
    where ends_on is not null

),

usage as (

    select
        learner_id,
        count(*) as active_days,
        count_if(day < starts_on + 7) as active_days_week_1,
        count_if(day between starts_on + 7 and starts_on + 13) as active_days_week_2,
        sum(sessions) as sessions,
        sum(completions) as completions,
        sum(games) as games,
        sum(launches) as launches
    from trials
    inner join {{ ref("active_days") }} using (learner_id)
    where day >= starts_on and day < ends_on
    group by learner_id

),

first_terms as (

    select learner_id, plan as first_plan, starts_on as subscribed_on
    from {{ ref("contract_terms") }}
    where term_number = 1

)

select
    trials.*,
    (ends_on - starts_on)::integer as length_days,
    {% for column in ["active_days", "active_days_week_1", "active_days_week_2", "sessions", "completions", "games", "launches"] %}
    coalesce({{ column }}, 0)::integer as {{ column }},
    {% endfor %}
    first_plan,
    subscribed_on,
    case
        when ends_on + {{ setting("grace_days") }} < {{ as_of() }}
            then coalesce(subscribed_on <= ends_on + {{ setting("grace_days") }}, false)
    end as has_converted
from trials
left join usage using (learner_id)
left join first_terms using (learner_id)
