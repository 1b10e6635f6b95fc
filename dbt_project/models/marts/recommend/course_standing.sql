with members as materialized (

    select * from {{ ref("int_classmates") }}

),

lately_active as (

    select distinct learner_id from {{ ref("active_days") }} where day >= {{ as_of() }} - 14

),

-- Only a class that is under way is worth reading further.
classmates as materialized (

    select members.*, (count(*) over class)::integer as classmates
    from members
    left join lately_active on members.learner_id = lately_active.learner_id
    window class as (partition by course, class)
    qualify classmates >= 5 and 2 * count(lately_active.learner_id) over class >= classmates

),

courses_by_day as (

    select learner_id, day, list(distinct course) as courses
    from {{ ref("launch_days") }}
    semi join classmates using (learner_id)
    inner join {{ ref("course_items") }} using (content_id)
    group by learner_id, day

),

-- A session names no course, so a day counts for each of a learner's courses unless it went to another.
attendance as (

    select
        course,
        learner_id,
        ({{ as_of() }} - max(day))::integer as days_since_activity,
        count_if(day >= {{ as_of() }} - 14) as active_days_14d
    from classmates
    inner join {{ ref("active_days") }} using (learner_id)
    left join courses_by_day using (learner_id, day)
    where coalesce(list_contains(courses, course), true)
    group by course, learner_id

),

items_courses as (

    select content_id, list(course) as courses from {{ ref("course_items") }} group by content_id

),

opened as materialized (

    select course, class, classmates, learner_id, content_id, first_launched_on
    from classmates
    inner join {{ ref("interactions") }} using (learner_id)
    semi join (from {{ ref("content") }} where is_available) using (content_id)
    left join items_courses using (content_id)
    where coalesce(list_contains(courses, course), true)

),

core_items as (

    select course, class, content_id, median(first_launched_on) as usually_opened_on
    from opened
    group by course, class, classmates, content_id
    having 2 * count(*) >= classmates

),

progress as (

    select
        course,
        learner_id,
        count(*) as core_items,
        count(first_launched_on) as core_items_opened,
        arg_min(content_id, (usually_opened_on, content_id)) filter (first_launched_on is null)
            as first_missed_content_id
    from classmates
    inner join core_items using (course, class)
    left join opened using (course, class, learner_id, content_id)
    group by course, learner_id

),

measured as (

    select
        classmates.*,
        days_since_activity,
        coalesce(active_days_14d, 0)::integer as active_days_14d,
        coalesce(core_items, 0)::integer as core_items,
        coalesce(core_items_opened, 0)::integer as core_items_opened,
        first_missed_content_id
    from classmates
    left join attendance using (course, learner_id)
    left join progress using (course, learner_id)

),

compared as (

    select
        *,
        quantile_disc(days_since_activity, 0.5) over class as class_days_since_activity,
        quantile_disc(active_days_14d, 0.5) over class as class_active_days_14d,
        quantile_disc(starts_on, 0.5) over class as class_starts_on
    from measured
    window class as (partition by course, class)

),

judged as (

    select
        compared.*,
        case
            when days_since_activity is null then 'Has not started.'
            when days_since_activity >= greatest(7, 3 * class_days_since_activity) then format(
                'Last active {} days ago, where the typical classmate was {}.',
                days_since_activity,
                if(class_days_since_activity = 1, 'yesterday', class_days_since_activity || ' days ago')
            )
        end as absence,
        case
            when active_days_14d > 0 and 3 * active_days_14d <= class_active_days_14d
                and starts_on <= {{ as_of() }} - 14
            then format(
                'Active on {} of the last 14 days, where the typical classmate was on {}.',
                active_days_14d,
                class_active_days_14d
            )
        end as rarity,
        -- Someone who joined late in the month is not behind those who joined early in it.
        case
            when core_items >= 4 and 2 * core_items_opened < core_items and days_since_activity is not null
                and not (is_rolling and starts_on > class_starts_on + 7)
            then format(
                'Has opened {} of the {} items that most of the class has; the first one missed is “{}”.',
                core_items_opened,
                core_items,
                coalesce(title, first_missed_content_id)
            )
        end as backlog,
        starts_on <= {{ as_of() }} - 7 and coalesce(absence, rarity, backlog) is not null as is_behind,
        -- Each half is the share of the class's attendance or items that the learner lacks.
        1 - active_days_14d / greatest(class_active_days_14d, active_days_14d, 1)
            + coalesce(1 - core_items_opened / nullif(core_items, 0), 0) as shortfall
    from compared
    left join {{ ref("content") }} on first_missed_content_id = content_id

)

select
    course,
    class,
    learner_id,
    classmates,
    is_behind,
    case when is_behind then row_number() over furthest_first end::integer as priority,
    case when is_behind then concat_ws(' ', absence, rarity, backlog) end as why,
    days_since_activity,
    class_days_since_activity,
    active_days_14d,
    class_active_days_14d,
    core_items,
    core_items_opened,
    first_missed_content_id
from judged
window furthest_first as (
    partition by course order by is_behind desc, shortfall desc, days_since_activity desc nulls first, learner_id
)
