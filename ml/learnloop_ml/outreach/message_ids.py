"""A message keeps its id and its hour from one plan to the next, until it is sent or expires."""

import hashlib
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from learnloop_ml.outreach.settings import OutreachSettings

TIMES = ["send_at", "local_send_at"]
PLANNED = pl.Schema(
    {"learner_id": pl.String(), "message_id": pl.String(), "planned_on": pl.Date(), "reason": pl.String()}
    | dict.fromkeys(TIMES, pl.Datetime("us"))
)
ID_LENGTH = 24


def with_message_ids(
    contacts: pl.DataFrame,
    planned: pl.DataFrame,
    history: pl.DataFrame,
    as_of: date,
    zone: str,
    settings: OutreachSettings,
) -> pl.DataFrame:
    """Give each `mailbox` a `message_id`. `planned` has those of earlier plans, oldest first."""
    oldest = as_of - timedelta(settings.repeat_after_days)
    first_planned_on = pl.col("planned_on").min().over("message_id")
    waiting = (
        planned.filter(first_planned_on.is_between(oldest, as_of, closed="right"))
        .join(history, on="message_id", how="anti", maintain_order="left")
        .join(contacts.select("learner_id", "reason", "mailbox"), on=["learner_id", "reason"], maintain_order="left")
        .unique("mailbox", keep="first", maintain_order=True)
        # Siblings who no longer share an address cannot both keep the id.
        .unique("message_id", keep="first", maintain_order=True)
        .select("mailbox", "message_id", pl.col(TIMES).name.prefix("earlier_"))
    )
    subjects = pl.concat_str("learner_id", "reason", separator=" ").sort().str.join(" ")
    messages = contacts.group_by("mailbox").agg(subjects=subjects).join(waiting, on="mailbox", how="left")
    taken = set(planned["message_id"])

    def new_id(text: str) -> str:
        digest = hashlib.sha256(text.encode()).hexdigest()[:ID_LENGTH]
        return new_id(digest) if digest in taken else digest

    ids = [kept or new_id(f"{as_of} {subjects}") for subjects, kept in messages.select("subjects", "message_id").rows()]
    messages = messages.with_columns(message_id=pl.Series(ids, dtype=pl.String))

    # To the west, yesterday's evening is still to come when the night's plan is made. Each plan would put it off again.
    midnight = datetime.combine(as_of, time(), ZoneInfo(zone)).astimezone(UTC).replace(tzinfo=None)
    is_still_ahead = pl.col("earlier_send_at").is_between(midnight, pl.col("send_at"))
    return contacts.join(messages, on="mailbox", maintain_order="left").with_columns(
        pl.when(is_still_ahead).then(f"earlier_{name}").otherwise(name).alias(name) for name in TIMES
    )
