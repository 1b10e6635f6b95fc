"""The input tables and their columns."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "time", "number", "integer", "boolean"]

SQL_TYPES: dict[Kind, str] = {
    "text": "varchar",
    "time": "timestamp",
    "number": "double",
    "integer": "integer",
    "boolean": "boolean",
}
MEASURE_PREFIX = "measure_"
ATTRIBUTE_PREFIX = "attribute_"


@dataclass(frozen=True)
class InputTable:
    name: str
    required: dict[str, Kind]
    optional: dict[str, Kind]
    happened_at: str | None
    """The column that places a row before or after the as-of day."""
    is_activity: bool = False
    """Activity keeps identical rows, and gains `has_time` and its further numeric columns."""

    @property
    def columns(self) -> dict[str, Kind]:
        return self.required | self.optional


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
                "timezone": "text",
                "trial_ends_at": "time",
                "contact_email": "text",
                "contact_allowed": "boolean",
            },
            "signed_up_at",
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
            },
            "starts_at",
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
        ),
        InputTable(
            "launches",
            {"learner_id": "text", "content_id": "text", "launched_at": "time"},
            {"duration_seconds": "number", "completed": "boolean"},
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
            },
            "published_at",
        ),
        InputTable(
            "offers",
            {"plan": "text", "price": "number", "starts_at": "time"},
            {"ends_at": "time", "billing_months": "integer", "is_promotion": "boolean"},
            "starts_at",
        ),
        InputTable("links", {"learner_id": "text", "other_id": "text", "created_at": "time"}, {}, "created_at"),
        InputTable(
            "messages",
            {"learner_id": "text", "sent_at": "time"},
            {"message_id": "text", "opened_at": "time", "clicked_at": "time"},
            "sent_at",
        ),
        InputTable("erasures", {"learner_id": "text"}, {}, None),
    ]
}
LOGS = ("contracts", "sessions", "launches")
