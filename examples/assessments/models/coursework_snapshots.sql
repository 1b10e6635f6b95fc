-- A row may use only what was known before its `day`, or the models would learn from the future.
with known_that_morning as (

    select
        mornings.learner_id,
        mornings.day,
        coursework.assessment_id,
        coursework.weight,
        case when due_on < day then due_on end as due_on,
        case when submitted_on < day then submitted_on end as submitted_on,
        case when marked_on < day then score end as score
    from {{ ref("subscriber_snapshots") }} as mornings
    inner join {{ ref("coursework") }} as coursework on mornings.learner_id = coursework.learner_id
    where least(coursework.due_on, coursework.submitted_on) < mornings.day

),

flagged as (

    select *, due_on is not null and submitted_on is null as is_missed
    from known_that_morning

)

select
    learner_id,
    day,
    count(*) filter (is_missed) as missed_deadlines,
    count(*) filter (is_missed and due_on >= day - 30) as missed_deadlines_in_30_days,
    day - min(due_on) filter (is_missed) as days_since_first_missed_deadline,
    day - max(due_on) filter (is_missed) as days_since_last_missed_deadline,
    round(coalesce(sum(weight) filter (is_missed), 0), 2) as weight_of_missed_work,
    count(*) filter (submitted_on > due_on) as late_submissions,
    day - max(submitted_on) as days_since_submission,
    round(avg(score), 2) as mean_score,
    min(score) as lowest_score,
    arg_max(score, (submitted_on, assessment_id)) as latest_score
from flagged
group by learner_id, day
