"""Moodle's log download (Reports > Logs), in English. Ids stand inside each row's description."""

import re
from datetime import date, timedelta

from learnloop.intake.exports.export import Export
from learnloop.intake.formats.source import Source
from learnloop.settings.schema import InputTable

# Events that only staff can cause. Students can create calendar events, groups, questions and meetings, and Moodle
# logs a grade or a new section in the name of the student whose click set it off, so none of those is here.
STAFF_EVENTS = [
    "grading (table|form) viewed",
    "the submission has been graded",
    "all the submissions are being downloaded",
    "an extension has been granted",
    "question manually graded",
    "essay assessed",
    r"\w+ grade exported",
    "quiz (attempt regraded|attempt preview started|edit page viewed)",
    "(user|group) override (created|updated|deleted)",
    "(course|course module|chapter|enrolment instance) (created|updated|deleted)",
    "course section (updated|deleted)",
    "course (restored|backup created|reset started)",
    "(log|live log|grader|grade single view|grade history|quiz|activity|participation) report viewed",
    "(activity )?completion report viewed",
    "user logged in as another user",
]
# Moodle's own name for a changed enrolment is "User unenrolment updated".
ENROLMENT_EVENTS = {
    "user enrolled in course": "enrolment",
    "user unenrolled from course": "unenrolment",
    "role assigned": "role",
    "role unassigned": "administration",
    "user (un)?enrolment updated": "administration",
}
# These name a student first, though the system or someone else acted.
PASSIVE_EVENTS = [
    "user (login failed|graded|created)",
    "quiz attempt (abandoned|time limit exceeded)",
    "(notification sent|email failed to send|badge awarded|course completed)",
    "grade item (created|updated)",
]


def _spaced(column: str) -> str:
    return f"replace({column}, chr(160), ' ')"


def _is_one_of(events: list[str]) -> str:
    return rf"regexp_full_match({_spaced('event_name')}, '(?i)({'|'.join(events)})\.?')"


def _found(pattern: str) -> str:
    """The id that follows the pattern in the description, in any kind of quotes."""
    return rf"nullif(regexp_extract({_spaced('description')}, '{pattern} (?:&#0?39;|[^\d-])?(-?\d+)', 1), '')"


DESCRIBED = _found("(?i)^(?:the )?user with (?:the )?id")
# Some plug-ins, such as Turnitin, give no id. The file's other rows do, unless two people share the name.
BY_NAME = "over (partition by user_full_name)"
ACTOR = f"""coalesce({DESCRIBED}, case
    when user_full_name <> '-' and min({DESCRIBED}) {BY_NAME} = max({DESCRIBED}) {BY_NAME}
    then min({DESCRIBED}) {BY_NAME}
end)"""
AFFECTED = _found(".user with (?:the )?id.*user with (?:the )?id")
IS_ENROLMENT = _is_one_of(list(ENROLMENT_EVENTS))
# Users -1, 0 and 1 are the system, visitors and the guest.
IS_A_PERSON = f"coalesce(origin, 'web') not in ('cli', 'restore') and {ACTOR} not in ('-1', '0', '1')"
# The log gives such a row the student's id, and the name "Administrator as Student".
IS_LOGGED_IN_AS = f"coalesce({_spaced('user_full_name')} like '% as %', false)"
ACTIONS = {
    **ENROLMENT_EVENTS,
    "course module deleted": "deletion",
    "course module viewed": "view",
}


def date_order(source: Source) -> dict[str, str]:
    """Moodle pads the month with a zero and often not the day. And no row is later than the day in the file's name."""
    stamp = re.search(r"_(20\d{6})-\d{4}", source.name)
    latest = f"{date.fromisoformat(stamp[1]) + timedelta(1):%y%m%d}" if stamp and _is_day(stamp[1]) else "999999"
    batch = next(source.batches([("time", source.headers.index("time"))]), None)
    texts = {str(time).partition(",")[0] for time in batch[0].unique().to_pylist()} if batch else set()
    by_padding, by_download = {"dmy", "mdy"}, {"dmy", "mdy"}
    for match in filter(None, (re.match(r"(\d\d?)/(\d\d?)/(?:20)?(\d\d)\b", text) for text in texts)):
        first, second, year = match.groups()
        for order, day, month in [("dmy", first, second), ("mdy", second, first)]:
            if len(month) == 1 and day.startswith("0"):
                by_padding.discard(order)
            if f"{year}{month:0>2}{day:0>2}" > latest:
                by_download.discard(order)
    possible = by_padding & by_download
    return {"date_order": possible.pop()} if len(possible) == 1 else {}


def _is_day(digits: str) -> bool:
    try:
        date.fromisoformat(digits)
    except ValueError:
        return False
    return True


MOODLE = Export(
    title="a Moodle log",
    table=InputTable(
        "moodle",
        {"learner_id": "text", "other_id": "text", "happened_at": "time"},
        {
            "event": "text",
            "action": "text",
            "is_staff": "boolean",
            "content_id": "text",
            "course_id": "text",
            "role_id": "text",
            "context": "text",
        },
        "happened_at",
        is_activity=True,
        # Moodle looks names up when the log is downloaded, so two downloads of one row may differ in them.
        key=("learner_id", "other_id", "happened_at", "event", "content_id", "course_id"),
        is_export=True,
    ),
    headers=["time", "event_context", "event_name", "description"],
    optional_headers=["user_full_name", "origin"],
    filter=f"""
        ({IS_A_PERSON} or {IS_ENROLMENT} and {AFFECTED} is not null)
        and not {IS_LOGGED_IN_AS} and not {_is_one_of(PASSIVE_EVENTS)}""",
    columns={
        "learner_id": f"if({IS_A_PERSON}, {ACTOR}, {AFFECTED})",
        "other_id": f"coalesce(if({IS_ENROLMENT}, {AFFECTED}, null), {ACTOR})",
        "happened_at": "time",
        "event": "event_name",
        "action": f"""case {" ".join(f"when {_is_one_of([event])} then '{to}'" for event, to in ACTIONS.items())}
            else 'other' end""",
        "is_staff": f"{_is_one_of(STAFF_EVENTS)} or {IS_ENROLMENT} and {IS_A_PERSON} and {ACTOR} <> {AFFECTED}",
        "content_id": _found("course module (?:with )?(?:the )?id"),
        "course_id": _found("course (?:with )?(?:the )?id"),
        "role_id": _found("role with id"),
        # The context of an event about a person is that person's name.
        "context": "if(event_context like 'User:%', null, html_text(event_context))",
    },
    conventions=date_order,
)
