{{ config(materialized="view") }}

with links as (

    select * from {{ ref("stg_links") }}

),

friendships as (

    select *, row_number() over (partition by learner_id order by created_on) as nth_friend
    from (from links union all select other_id, learner_id, created_on from links)

),

-- Those with n friends or more on a day are those whose nth link is made by then, so no degree is stored per day.
degree_counts as (

    select
        day,
        nth_friend,
        sum(coalesce(reached, 0)) over (partition by nth_friend order by day) as learners
    from (select distinct created_on as day from links)
    cross join (select distinct nth_friend from friendships)
    left join (select created_on as day, nth_friend, count(*) as reached from friendships group by all)
        using (day, nth_friend)

),

core_thresholds as (

    select day, min(nth_friend) filter (learners <= {{ setting("segments_core_share") }} * linked) as core_friends
    from (select *, max(learners) over (partition by day) as linked from degree_counts)
    group by day

),

early as (

    select
        learner_id,
        other_id,
        greatest(created_on, signed_up_on) as first_day,
        least(signed_up_on + {{ series_days() }}, {{ as_of() }}) as end_day
    from friendships
    inner join {{ ref("learners") }} using (learner_id)
    where created_on < signed_up_on + {{ series_days() }}

),

triangles as (

    select one.learner_id, greatest(one.first_day, another.first_day, links.created_on) as day, count(*) as closed
    from early as one
    inner join links on one.other_id = links.learner_id
    inner join early as another on one.learner_id = another.learner_id and links.other_id = another.other_id
    group by all

),

calendar as (

    select days.day, core_friends
    from (
        select unnest(generate_series(min(created_on), {{ as_of() }}, interval 1 day))::date as day from links
    ) as days
    asof inner join core_thresholds on days.day >= core_thresholds.day

),

daily as (

    select friends.learner_id, day, count(*) as friends, count(core.learner_id) as friends_in_core
    from (
        select learner_id, other_id, first_day + unnest(range(end_day - first_day))::integer as day from early
    ) as friends
    inner join calendar using (day)
    left join friendships as core
        on friends.other_id = core.learner_id and core_friends = core.nth_friend and core.created_on <= day
    group by all

)

select
    learner_id,
    day,
    friends::integer as friends,
    (
        sum(coalesce(closed, 0)) over (partition by learner_id order by day) / greatest(friends * (friends - 1) / 2, 1)
    )::float as friend_density,
    (friends_in_core / friends)::float as core_share
from daily
left join triangles using (learner_id, day)
