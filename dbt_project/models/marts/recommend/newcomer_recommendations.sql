with first_days as (

    select learner_id, min(first_launched_on) as first_launched_on
    from {{ ref("interactions") }}
    group by learner_id

),

-- A learner's weight halves with each four weeks since they began, so that the list follows the catalogue.
weighted as (

    select *, power(0.5, (max(first_launched_on) over () - first_launched_on) / 28) as weight
    from first_days

),

scores as (

    select content_id, {{ steady("sum(weight) / (select sum(weight) from weighted)") }} as score
    from {{ ref("interactions") }}
    inner join weighted using (learner_id, first_launched_on)
    group by content_id

)

select
    row_number() over (order by score desc nulls last, content_id)::integer as rank,
    content_id,
    coalesce(score, 0) as score,
    case when score is null then 'Something new to try' else 'New learners often start here' end as reason,
    title,
    url
from {{ ref("content_offers") }}
left join scores using (content_id)
where may_be_offered
    and coalesce(published_on < {{ as_of() }}, true)
    and coalesce(retired_on > {{ as_of() }}, true)
    -- A newcomer is in no course yet, and may be a child.
    and (course is null or {{ "enrolments.course" not in setting("supplied_columns") }})
    and coalesce(min_age, 0) <= (select min(coalesce(min_age, 0)) from {{ ref("content_offers") }} where may_be_offered)
    and exists (from scores)
qualify rank <= 10
