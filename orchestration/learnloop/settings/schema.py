"""The input tables and their columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["text", "zone", "time", "number", "seconds", "integer", "boolean"]

SQL_TYPES: dict[Kind, str] = {
    "text": "varchar",
    "zone": "varchar",
    "time": "timestamp",
    "number": "double",
    "seconds": "double",
    "integer": "integer",
    "boolean": "boolean",
}
MEASURE_PREFIX = "measure_"
ATTRIBUTE_PREFIX = "attribute_"
DISPLAY_NAME = "display_name"
"""A column of `learners` that exists only where the mapping names it, since many learners are children."""


@dataclass(frozen=True)
class InputTable:
    name: str
    required: dict[str, Kind]
    optional: dict[str, Kind]
    happened_at: str | None
    """The column that places a row before or after the as-of day."""
    is_activity: bool = False
    """Activity keeps identical rows, and gains `has_time` and its further numeric columns."""
    key: tuple[str, ...] = ()
    """What makes rows in different files versions of one row. The newest file's version wins."""
    filled_later: tuple[str, ...] = ()
    """Columns that are empty at first, so that an export may hold the row both without and with them."""
    pending: tuple[str, ...] = ()
    """Times that are unknown until they have passed."""
    known_from: Mapping[str, str] = field(default_factory=dict)
    """Columns that are unknown until the time in another column has passed."""
    is_own: bool = False
    """A team declared it, so learnloop knows nothing of what its columns mean."""
    is_export: bool = False
    """It holds another system's events, from which input tables are worked out."""
    repeats_by: tuple[str, ...] = ()
    """Columns for each of whose values an id has a row of its own."""
    keeps_bad_rows: bool = False
    """Rows that would be rejected stay in its parts, marked `is_unreadable`."""

    @property
    def columns(self) -> dict[str, Kind]:
        return self.required | self.optional

    @property
    def learner_columns(self) -> list[str]:
        return [name for name in ("learner_id", "other_id") if name in self.required]


TABLES = {
    table.name: table
    for table in [
        InputTable(
            "learners",
            {"learner_id": "text", "signed_up_at": "time"},
            {
                "household_id": "text",
                "birth_date": "time",
                "age": "number",
                "program": "text",
                "country": "text",
                "timezone": "zone",
                "trial_ends_at": "time",
                "contact_email": "text",
                "contact_allowed": "boolean",
                "is_staff": "boolean",
            },
            "signed_up_at",
            key=("learner_id",),
        ),
        InputTable(
            "contracts",
            {"learner_id": "text", "plan": "text", "starts_at": "time"},
            {
                "ends_at": "time",
                "price": "number",
                "renews": "boolean",
                "auto_renew": "boolean",
                "billing_months": "integer",
                "cancel_requested_at": "time",
                "ended_at": "time",
                "subscription_id": "text",
                "billing_days": "integer",
                "currency": "text",
                "purchased_at": "time",
                "period_starts_at": "time",
                "trial_starts_at": "time",
                "trial_ends_at": "time",
                "unapplied_coupon": "text",
            },
            "starts_at",
            key=("learner_id", "plan", "starts_at", "subscription_id"),
            filled_later=("ends_at", "cancel_requested_at", "ended_at"),
            pending=("cancel_requested_at", "ended_at"),
        ),
        InputTable(
            "pauses",
            {"learner_id": "text", "starts_at": "time"},
            {"ends_at": "time", "subscription_id": "text"},
            "starts_at",
            key=("learner_id", "starts_at", "subscription_id"),
            filled_later=("ends_at",),
            pending=("ends_at",),
        ),
        InputTable(
            "sessions",
            {"learner_id": "text", "started_at": "time"},
            {
                "ended_at": "time",
                "completed": "boolean",
                "played_game": "boolean",
                "score": "number",
                "mood": "number",
                "difficulty": "number",
            },
            "started_at",
            is_activity=True,
            pending=("ended_at",),
        ),
        InputTable(
            "launches",
            {"learner_id": "text", "content_id": "text", "launched_at": "time"},
            {"duration_seconds": "seconds", "completed": "boolean"},
            "launched_at",
            is_activity=True,
        ),
        InputTable(
            "content",
            {"content_id": "text"},
            {
                "title": "text",
                "folder": "text",
                "kind": "text",
                "url": "text",
                "published_at": "time",
                "retired_at": "time",
                "course": "text",
                "position": "number",
                "min_age": "number",
                "max_age": "number",
            },
            "published_at",
            key=("content_id",),
            repeats_by=("course",),
        ),
        InputTable(
            "enrolments",
            {"learner_id": "text", "course": "text", "starts_at": "time"},
            {"ends_at": "time"},
            "starts_at",
            key=("learner_id", "course", "starts_at"),
            filled_later=("ends_at",),
            pending=("ends_at",),
        ),
        InputTable(
            "offers",
            {"plan": "text", "price": "number", "starts_at": "time"},
            {"ends_at": "time", "billing_months": "integer", "is_promotion": "boolean"},
            "starts_at",
            key=("plan", "price", "starts_at"),
            filled_later=("ends_at",),
        ),
        InputTable(
            "links",
            {"learner_id": "text", "other_id": "text", "created_at": "time"},
            {},
            "created_at",
            key=("learner_id", "other_id", "created_at"),
        ),
        InputTable(
            "messages",
            {"learner_id": "text", "sent_at": "time"},
            {
                "message_id": "text",
                "opened_at": "time",
                "clicked_at": "time",
                "reason": "text",
                "bounced_at": "time",
                "unsubscribed_at": "time",
            },
            "sent_at",
            key=("learner_id", "sent_at", "message_id"),
            filled_later=("opened_at", "clicked_at", "bounced_at", "unsubscribed_at"),
            pending=("opened_at", "clicked_at", "bounced_at", "unsubscribed_at"),
        ),
        InputTable(
            "assignments",
            {"learner_id": "text", "experiment": "text", "variant": "text", "assigned_at": "time"},
            {},
            "assigned_at",
            key=("learner_id", "experiment", "variant", "assigned_at"),
        ),
        InputTable("erasures", {"learner_id": "text"}, {}, None, key=("learner_id",)),
    ]
}
LOGS = ("contracts", "sessions", "launches")
