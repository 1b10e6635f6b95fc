with finished as (

    select learner_id, starts_on, length_days
    from {{ ref("trial_summaries") }}
    semi join {{ ref("study_learners") }} using (learner_id)
    where ends_on <= {{ as_of() }}

),

-- One length, so that every pair of days has the same learners.
trials as (

    select * from finished
    where length_days = (select length_days from finished group by all order by count(*) desc, length_days limit 1)

),

used as (

    select learner_id, (day - starts_on + 1)::integer as trial_day
    from trials
    inner join {{ ref("active_days") }} using (learner_id)
    where day >= starts_on and day < starts_on + least(length_days, 31)

),

shares as (

    select trial_day, count(*) / (select count(*) from trials) as share from used group by trial_day

),

pairs as (

    select used.trial_day, other.trial_day as other_day, count(*) / (select count(*) from trials) as both_share
    from used
    inner join used as other using (learner_id)
    group by used.trial_day, other.trial_day

)

select
    one.trial_day,
    other.trial_day as other_day,
    (coalesce(both_share, 0) - one.share * other.share)
        / nullif(sqrt(one.share * (1 - one.share) * other.share * (1 - other.share)), 0) as correlation
from shares as one
cross join shares as other
left join pairs on one.trial_day = pairs.trial_day and other.trial_day = pairs.other_day
