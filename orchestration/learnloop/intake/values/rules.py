"""What makes a row unusable. No reason quotes a value, since a shifted column could put a name there."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from learnloop.intake.values.parsing import to_utc
from learnloop.intake.values.value_parser import BAD_TIME, BAD_ZONE
from learnloop.settings.schema import SQL_TYPES, InputTable, Kind

# Decades between two active days would overflow the usage stock, and no log of online learning is that old.
EARLIEST_ACTIVITY = date(2000, 1, 1)
LATEST = date(2200, 1, 1)
LARGEST = "1e15"
CONSENT = "contact_allowed"
"""An answer that cannot be read is a no. Rejecting its row would let an older yes stand."""


@dataclass(frozen=True)
class Rule:
    column: str
    is_broken: str
    reason: str


def rules(table: InputTable, supplied: Collection[str], earliest: date, zone: str) -> list[Rule]:
    found = []

    def rule(column: str, is_broken: str, reason: str) -> None:
        if column in supplied:
            found.append(Rule(column, is_broken, f"{column} {reason}"))

    for name in table.required:
        rule(name, f"{name} is null", "is empty")
    for name, kind in table.columns.items():
        if kind == "time":
            rule(name, f"{name} = timestamp '{BAD_TIME}'", "is not a date or time")
        elif kind == "zone":
            rule(name, f"{name} = '{BAD_ZONE}'", "is not a zone name such as Europe/Madrid")
        elif name == CONSENT and not table.is_own:
            continue
        elif kind == "boolean":
            rule(name, f"{name} <> 0 and {name} <> 1", "is not true or false")
        elif kind != "text":
            rule(name, f"abs({name}) >= {LARGEST}", "is not a number")
        elif name.endswith("_id"):
            is_rounded = rf"contains({name}, '+') and regexp_full_match({name}, '\d[.,]\d+E\+\d\d')"
            rule(name, is_rounded, "was rounded by a spreadsheet")
    if (time := table.happened_at) in table.required:
        first = max(earliest, EARLIEST_ACTIVITY) if table.is_activity or table.is_export else earliest
        rule(time, f"{time} < " + to_utc(f"timestamp '{first}'", zone), f"is before {first}")
        rule(time, f"{time} >= timestamp '{LATEST}'", f"is after {LATEST.year - 1}")
    if table.is_own:
        return found
    rule("duration_seconds", "duration_seconds not between 0 and 366 * 86400", "is negative or more than a year")
    for cycle, longest in [("billing_months", 1200), ("billing_days", 36525)]:
        rule(cycle, f"{cycle} not between 1 and {longest} or {cycle} % 1 <> 0", "is not 1, 2, 3 or so on")
    if table.name != "contracts":
        rule("price", "price < 0", "is negative")
    # A refund may come after the end of its term.
    is_no_refund = "coalesce(price::double >= 0, true)" if table.name == "contracts" else "true"
    # An end that is a date alone may lie hours before a start on the same day.
    ends_too_early = f"{stored('ends_at', 'time', table)} <= starts_at - interval 1 day"
    rule("ends_at", f"{ends_too_early} and {is_no_refund}", "is before starts_at")
    if table.name == "sessions":
        rule("ended_at", f"{stored('ended_at', 'time', table)} < started_at", "is before started_at")
    if table.name == "erasures":
        rule("learner_id", "learner_id like '```%'", "is a Markdown fence")
    if table.name == "content":
        rule("max_age", "max_age < min_age::double", "is below min_age")
        # With one required column, nothing else gives these rows away.
        is_no_item = "regexp_full_match(content_id, '(?i)(grand )?totals?:?|content.?id|```')"
        rule("content_id", is_no_item, "marks a total or a header")
    return found


def stored(name: str, kind: Kind, table: InputTable) -> str:
    """The value as the raw table holds it. Dates such as 1970-01-01 and 9999-12-31 stand for no date."""
    if (name, kind) == (CONSENT, "boolean"):
        return f"({name}::double = 1)"
    if kind == "text" and not name.endswith("_id"):
        return f"replace({name}, chr(160), ' ')"
    if kind != "time" or name in table.required:
        return f"{name}::{SQL_TYPES[kind]}"
    first = "1900-01-03" if name == "birth_date" else "1970-01-03"
    return f"case when {name} >= timestamp '{first}' and {name} < timestamp '{LATEST}' then {name} end"
