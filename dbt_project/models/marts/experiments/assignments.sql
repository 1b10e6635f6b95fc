with logged as (

    select *, assigned_at = min(assigned_at) over (partition by experiment, learner_id) as is_first
    from {{ ref("stg_assignments") }}

),

-- The first arm counts. Dropping those who came back and drew another would drop the keenest learners.
firsts as (

    select
        experiment,
        learner_id,
        case when count(*) filter (is_first) = 1 then min(variant) filter (is_first) end as variant,
        min(assigned_at) as assigned_at,
        min(assigned_on) as assigned_on,
        min(variant) != max(variant) as is_in_two_arms
    from logged
    group by experiment, learner_id

),

members as (

    select firsts.*, household_id from firsts left join {{ ref("learners") }} using (learner_id)

),

-- A large household in one arm may be a school that was randomised whole. In several it is a placeholder.
placeholders as (

    select experiment, household_id, true as is_placeholder
    from members
    group by experiment, household_id
    having count(*) > {{ setting("outreach_largest_household") }} and min(variant) != max(variant)

),

first_days as (

    select
        experiment,
        firsts.learner_id,
        bool_and(has_time and started_at < assigned_at) as was_active_only_before
    from firsts
    inner join {{ ref("int_activity") }} as activity
        on firsts.learner_id = activity.learner_id and firsts.assigned_on = activity.day
    group by all

)

select
    experiment,
    learner_id,
    variant,
    assigned_on,
    -- A learner whom no other table names stays in: having done nothing is an outcome.
    coalesce('household ' || if(is_placeholder, null, household_id), 'learner ' || learner_id) as household,
    is_in_two_arms,
    coalesce(was_active_only_before, false) as was_active_only_before
from members
left join placeholders using (experiment, household_id)
left join first_days using (experiment, learner_id)
