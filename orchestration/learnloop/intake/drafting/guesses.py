"""Guesses, from names alone, which table a file holds and which header is which column."""

import re
from collections.abc import Sequence

from learnloop.intake.headers import plain, snake
from learnloop.settings.schema import TABLES, InputTable

# Erasures are never guessed, since they cannot be undone.
FILE_WORDS = {
    "messages": "message|mail",
    "links": "link|friend|follow",
    "offers": "offer|price_?list|promo",
    "contracts": "contract|subscri|purchase|payment|order|invoice|billing|enrol|membership",
    "enrolments": "enrol|roster",
    "sessions": "session|login|visit",
    "launches": "launch|view|watch|play|learning|event|activit|log|usage",
    "content": "content|catalog|course|lesson|item|video|module",
    "learners": "learner|user|student|customer|member|account|people|profile",
}
PERSON = "(learner|user|student|customer|member|subscriber|account|person|child|pupil)"
ITEM = "(content|item|lesson|video|resource|activity|module|course|site)"
ANY_TIME = [".*(timestamp|datetime).*", "(.*_)?(date|time|day)(_.*)?", "created(_.*)?", ".*_(at|on)|ts"]
# Patterns of headers in snake case, best first.
HEADERS = {
    "learner_id": [f"{PERSON}_?(id|uuid|key|number)|id_{PERSON}", f"{PERSON}|uid"],
    "content_id": [f"{ITEM}_?(id|uuid|key|code)|id_{ITEM}", ITEM],
    "other_id": ["(friend|other|followed|target|to)(_.*)?"],
    "signed_up_at": [".*(sign_?up|signed_up|regist|join|created).*"],
    "starts_at": [
        ".*(start|begin|from).*",
        ".*(purchase|paid|order|payment)e?d?_(at|on|date)|date_(purchased|paid)",
        ".*enrol.*(at|on|date)",
        *ANY_TIME,
    ],
    "started_at": [".*(start|begin|login).*", *ANY_TIME],
    "launched_at": [".*(launch|start|view|watch|open)(ed)?_(at|on|date|time).*", *ANY_TIME],
    "created_at": ANY_TIME,
    "sent_at": [".*sent.*", *ANY_TIME],
    "plan": ["(.*_)?plan(_name|_id|_type)?", "(subscription|purchase|membership)_type|product(_name)?|tier|package"],
    "ends_at": ["(.*_)?(end|expiry|expiration|expires)(_(at|on|date))?(_utc)?|(valid|paid)_(until|to)"],
    "ended_at": ["ended(_(at|on|date))?(_utc)?", "(end|logout|finished|stop)(_(at|time))?"],
    "cancel_requested_at": ["cancel(l?ed|lation)?_(at|on|date)(_utc)?"],
    "price": ["(.*_)?(price|amount)(_paid|_usd|_eur)?"],
    "duration_seconds": ["(.*_)?(seconds|secs)(_.*)?", "(.*_)?(minutes|mins)(_.*)?"],
    "completed": ["(is_)?(complete|completed|finished)"],
    "title": ["(.*_)?title", f"({ITEM}_)?name"],
    "folder": ["(.*_)?(category|path|topic|subject)"],
    "kind": ["(.*_)?(type|format)"],
    "url": ["(.*_)?(url|link)"],
    "published_at": [".*(publish|release).*(at|on|date)|date_(published|released)"],
    "course": ["(course|class)(_?(id|code|name))?"],
    "position": ["(sort_|lesson_)?order|sequence"],
    "min_age": ["age_(min|from)|minimum_age"],
    "max_age": ["age_(max|to)|maximum_age"],
    "is_staff": ["staff|is_(teacher|admin|instructor)"],
    "household_id": ["(family|parent|household)_?(id)?"],
    "birth_date": ["dob|.*birth_?(da(te|y))?"],
    "country": ["(.*_)?country(_code)?"],
    "timezone": ["tz|(.*_)?time_?zone"],
    "trial_ends_at": ["trial_(end|expir).*"],
}


def guess_table(name: str, headers: Sequence[str]) -> InputTable | None:
    """The table that the file's name hints at, or else the one whose required columns it has most of."""
    complete = [table for table in TABLES.values() if table.required.keys() <= guess_columns(table, headers).keys()]
    hinted = [TABLES[table] for table, words in FILE_WORDS.items() if re.search(words, snake(name))]
    # A time beside a learner fits too many tables to go by headers alone.
    telling = [table for table in complete if table.name in ("launches", "contracts")]
    return next(iter([table for table in hinted if table in complete] + telling + hinted), None)


def guess_columns(table: InputTable, headers: Sequence[str]) -> dict[str, str]:
    """A header, or SQL, for each column that seems to have one."""
    found = {name: header for name in table.columns for header in headers if plain(header) == plain(name)}
    for name, kind in table.columns.items():
        patterns = HEADERS.get(name, []) + ["id"] * (table.key == (name,))
        free = [header for header in headers if header not in found.values()]
        if kind == "time":
            free = [
                header for header in free if not re.search("(^|_)(id|minutes|seconds|spent|by)(_|$)", snake(header))
            ]
        fitting = [header for pattern in patterns for header in free if re.fullmatch(pattern, snake(header))]
        if fitting and name not in found:
            found[name] = fitting[0]
    if "min" in snake(found.get("duration_seconds", "")):
        found["duration_seconds"] = f"60 * as_number({snake(found['duration_seconds'])})"
    return {name: found[name] for name in table.columns if name in found}
