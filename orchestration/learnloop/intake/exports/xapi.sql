-- `events` has each statement once. A verb is the last word of its address, which the vocabularies mostly share.

create macro is_opening(verb) as verb in ('launched', 'initialized', 'attempted', 'started');
create macro is_outcome(verb) as verb in ('completed', 'passed', 'failed', 'mastered');
create macro is_closing(verb) as verb in ('terminated', 'exited');
create macro is_glance(verb) as verb in ('viewed', 'experienced', 'accessed', 'opened', 'read', 'downloaded');
create macro is_enrolling(verb) as verb in ('registered', 'enrolled', 'enrolled_onto_learning_plan');
create macro is_leaving(verb) as verb in ('unregistered', 'unenrolled');
-- The system says these of a learner who may not be there.
create macro is_passive(verb) as is_enrolling(verb) or is_leaving(verb) or verb in (
    'abandoned', 'assigned', 'awarded', 'earned', 'graded', 'invited', 'received', 'satisfied', 'scored', 'waived'
);
-- These are activity, but their object is no item that was opened.
create macro is_aside(verb) as regexp_full_match(verb, 'log(ged)?[-_]?(in|out)') or verb in (
    'answered', 'asked', 'bookmarked', 'commented', 'liked', 'posted', 'preferred', 'rated', 'replied', 'responded',
    'searched', 'shared'
);

create view statements as
select * from events
where verb <> 'voided' and statement_id not in (select voided_id from events where voided_id is not null);

create view own_statements as
select
    *,
    content_id is not null and not is_aside(verb) and kind is distinct from 'cmi.interaction'
        and not (is_glance(verb) and kind is not distinct from 'course') as is_on_item
from statements
where not is_passive(verb);

-- A stretch is a learner's statements on one object without a break of half an hour. A player is silent while it
-- plays, so what follows a start may come hours later. Where no session id tells viewings apart, the verbs do.
create view stretches as
with ordered as (
    select
        *,
        row_number() over in_order as place,
        lag(verb) over in_order as previous,
        epoch(happened_at - lag(happened_at) over in_order) as gap
    from own_statements
    window in_order as (
        partition by learner_id, content_id, attempt_id
        order by happened_at, not is_opening(verb), is_closing(verb), is_outcome(verb), statement_id
    )
),
marked as (
    select
        *,
        gap is null or gap >= 4 * 3600 or gap - coalesce(duration_seconds, 0) >= 1800 and not (
            (is_opening(previous) or previous in ('played', 'resumed'))
            and (is_outcome(verb) or is_closing(verb) or verb in ('paused', 'suspended'))
        ) as is_after_break,
        -- Within seconds, the same thing said twice is a repeat.
        attempt_id is null and gap > 5 and (
            verb = 'launched'
            or is_opening(verb) and not is_opening(previous) and not is_glance(previous)
            or verb = previous and (is_opening(verb) or is_glance(verb))
            or verb = previous and is_outcome(verb) and gap >= duration_seconds
            or is_closing(previous) and not is_closing(verb) and not is_outcome(verb)
        ) as is_restart
    from ordered
),
numbered as (
    select
        *,
        count_if(is_after_break or coalesce(is_restart, false)) over (
            partition by learner_id, content_id, attempt_id order by place
        ) as stretch
    from marked
)
select
    learner_id,
    content_id,
    coalesce(attempt_id, stretch::varchar) as viewing,
    stretch,
    -- A duration looks back from its statement, though not into an earlier day, whose figures are already out.
    greatest(
        min(happened_at) - to_seconds(coalesce(first(duration_seconds order by place), 0)),
        timezone('UTC', date_trunc('day', timezone('UTC', min(happened_at))))
    ) as started_at,
    -- Each of these runs from the start of the viewing, so they are not added up.
    coalesce(
        nullif(max(duration_seconds) filter (is_closing(verb)), 0),
        nullif(max(duration_seconds), 0),
        nullif(max(played_seconds), 0)
    ) as reported_seconds,
    epoch(max(happened_at) - min(happened_at)) as elapsed_seconds,
    bool_or(completed) as completed,
    -- A video player says that it is ready as soon as its page has loaded.
    bool_or(is_on_item and (
        kind is distinct from 'video' or verb not in ('initialized', 'interacted', 'terminated')
        or coalesce(duration_seconds, played_seconds, 0) > 0
    )) as has_opened_item
from numbered
group by learner_id, content_id, attempt_id, stretch;

-- A viewing is one launch. If it is taken up again later, that is a session with the time that it added.
create view timed_stretches as
with running as (
    select
        *,
        coalesce(max(reported_seconds) over so_far, sum(elapsed_seconds) over so_far) as seconds_so_far,
        has_opened_item and count_if(has_opened_item) over so_far = 1 as is_launch
    from stretches
    window so_far as (partition by learner_id, content_id, viewing order by stretch)
)
select *, nullif(greatest(seconds_so_far - coalesce(max(seconds_so_far) over earlier, 0), 0), 0) as seconds
from running
window earlier as (
    partition by learner_id, content_id, viewing order by stretch rows between unbounded preceding and 1 preceding
);

create view derived_launches as
select learner_id, content_id, started_at as launched_at, seconds as duration_seconds, completed, true as has_time
from timed_stretches
where is_launch;

create view derived_sessions as
select learner_id, started_at, started_at + to_seconds(seconds) as ended_at, true as has_time
from timed_stretches
where not is_launch;

-- An item exists from its first statement, under the first name that it was given.
create view derived_content as
select
    content_id,
    arg_min(title, (happened_at, title)) as title,
    arg_min(kind, (happened_at, kind)) as kind,
    nullif(course, content_id) as course,
    min(happened_at) as published_at
from own_statements
anti join staff using (learner_id)
where is_on_item
group by content_id, nullif(course, content_id);

create view derived_enrolments as
with mentions as (
    select learner_id, happened_at, verb, if(is_enrolling(verb) or is_leaving(verb), content_id, course) as course
    from statements
    where is_enrolling(verb) or is_leaving(verb)
    union all by name
    select learner_id, happened_at, verb, course from own_statements where is_on_item
)
select
    learner_id,
    course,
    min(happened_at) as starts_at,
    case when is_leaving(arg_max(verb, (happened_at, verb))) then max(happened_at) end as ends_at
from mentions
where course is not null
group by learner_id, course;
