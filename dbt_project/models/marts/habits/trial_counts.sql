select year(starts_on)::integer as year, program, length_days, count(*)::integer as trials
from {{ ref("trial_summaries") }}
inner join {{ ref("learners") }} using (learner_id)
group by all
