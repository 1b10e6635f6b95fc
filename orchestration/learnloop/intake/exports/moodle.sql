-- `events` has each row once. `file_events` has every file's rows, with `file` and `file_number`. `staff` has their ids.

create view own_events as
select *, epoch(happened_at - lag(happened_at) over on_item) as seconds_since_item
from events
anti join staff using (learner_id)
where action in ('view', 'other')
window on_item as (partition by learner_id, content_id order by happened_at, action <> 'view');

-- The mobile app can post or submit without a view, and the item is then no longer new to the student either.
create view marked_events as
select *, content_id is not null and (action = 'view' or coalesce(seconds_since_item, 1e9) > 12 * 3600) as is_launch
from own_events;

create view derived_launches as
select learner_id, content_id, happened_at as launched_at, has_time from marked_events where is_launch;

create view derived_sessions as
select learner_id, happened_at as started_at, has_time from marked_events where not is_launch;

-- Course 1 is the site's front page.
create view named_events as
with named as (
    select *, case when context like 'Course: %' then context[9:] end as course_name from file_events
)
select
    * exclude (course_id),
    nullif(coalesce(
        course_id, case when course_name is not null then max(course_id) over same_name end, course_name
    ), '1') as course_key,
    -- Downloads of one course share the short name in `logs_NAME_20240312-0900.csv`.
    nullif(regexp_extract(file, 'logs_([^/]+)_\d{8}-\d{4}', 1), '') as short_name
from named
window same_name as (partition by file, course_name);

-- A row about an activity does not say which course it is in. In a download of the whole site, that is the course
-- from which students most often came to it.
create view placed_events as
with sole_courses as (
    select
        coalesce(short_name, file) as download,
        case count(distinct course_key) when 0 then any_value(short_name) when 1 then any_value(course_key) end
            as sole_course
    from named_events
    group by download
),
guessed as (
    select
        named_events.*,
        coalesce(course_key, sole_course, last_value(course_key ignore nulls) over so_far) as likely_course
    from named_events
    inner join sole_courses on coalesce(short_name, file) = download
    window so_far as (partition by file, learner_id order by happened_at, course_key nulls last)
)
select
    * exclude (course_key, likely_course),
    case
        when content_id is null then course_key
        else mode(likely_course order by likely_course) over (partition by file, content_id)
    end as course_key
from guessed;

-- A course is called what its newest download calls it. One that was emptied and used again keeps its id, so two
-- downloads are of one course only if they also have the same name, or most of the same students at about one time.
create view course_events as
with placed as materialized (from placed_events),
downloads as (
    select
        file_number,
        course_key,
        any_value(course_name) as name,
        (max(happened_at), file_number) as newness,
        min(happened_at) - interval 30 day as opens_at,
        max(happened_at) + interval 30 day as closes_at,
        list(distinct other_id) filter (other_id not in (from staff)) as students
    from placed
    where course_key is not null
    group by file_number, course_key
),
renamed as (
    select own.file_number, own.course_key, coalesce(arg_max(other.name, other.newness), own.course_key) as name
    from downloads as own
    left join downloads as other on own.course_key = other.course_key and (
        own.name is null or own.name = other.name
        or 2 * len(list_intersect(own.students, other.students)) > least(len(own.students), len(other.students))
            and own.opens_at < other.closes_at and other.opens_at < own.closes_at
    )
    group by own.file_number, own.course_key
),
labelled as (
    select
        file_number,
        course_key,
        if(count(distinct course_key) over (partition by name) > 1, name || ' (' || course_key || ')', name) as course
    from renamed
)
select * from placed left join labelled using (file_number, course_key);

-- An activity exists from the first time that a student opened it, since staff also see those that are hidden.
-- A download made after it was deleted calls it "Other".
create view derived_content as
with mentions as (
    select *, (max(happened_at) over (partition by file_number), file_number, happened_at) as newness
    from course_events
    qualify content_id is not null
),
items as (
    select
        content_id,
        arg_max(context, newness) filter (context like '%: %' and course_name is null) as name,
        coalesce(
            min(happened_at) filter (action = 'deletion'),
            case when arg_max(context, newness) = 'Other' then max(happened_at) end
        ) as retired_at
    from mentions
    group by content_id
),
opened as (
    select content_id, course, min(happened_at) as published_at
    from mentions
    anti join staff using (learner_id)
    -- A label can be ticked as done, but not opened.
    where action in ('view', 'other') and event not ilike '%completion updated'
    group by content_id, course
)
select
    content_id,
    regexp_replace(name, '^[^:]*: ', '') as title,
    split_part(name, ': ', 1) as kind,
    course,
    published_at,
    retired_at
from opened
inner join items using (content_id);

-- Someone who was enrolled and never came is a student if they were given the role that most in the course have.
create view derived_enrolments as
with people as (
    select
        other_id as learner_id,
        course,
        min(happened_at) filter (action in ('enrolment', 'view', 'other')) as starts_at,
        max(happened_at) filter (action in ('enrolment', 'view', 'other')) as last_seen_at,
        max(happened_at) filter (action = 'unenrolment') as left_at,
        bool_or(action in ('view', 'other')) as has_come,
        arg_max(role_id, (happened_at, role_id)) filter (action = 'role') as role_id
    from course_events
    where course is not null and other_id not in (from staff)
    group by other_id, course
)
select learner_id, course, starts_at, case when left_at >= last_seen_at then left_at end as ends_at
from people
where starts_at is not null
qualify has_come or role_id is not distinct from mode(role_id order by role_id) over (partition by course);
