"""What had been bought and sent before the as-of day."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import polars as pl

from learnloop.mail.ledger import open_ledger
from learnloop.steps import Inputs
from learnloop.util.frames import scan
from learnloop_ml.outreach.history import combine_history


def message_history(inputs: Inputs) -> pl.DataFrame:
    """`learner_id`, `message_id`, `sent_on` and `reason`, of `send` and of the table `messages`.

    The step must read `messages`, and the settings of `outreach`.
    """
    logged = inputs["messages"].select("learner_id", "sent_at", "reason", message_id="given_id").collect()
    with open_ledger(inputs.store.home) as ledger:
        own, planned = ledger.history().filter(pl.col("sent_on") < inputs.as_of), ledger.planned()
    return combine_history(own, logged, planned, inputs.settings.timezone, inputs.settings.outreach)


def known_input(inputs: Inputs) -> dict[str, pl.LazyFrame]:
    """The input tables that a plan reads, cut at the as-of day. `send` reads their newest state in the same form."""
    raw = {name: scan(inputs.store.home.raw / f"{name}.parquet") for name in ("learners", "contracts", "messages")}
    midnight = datetime.combine(inputs.as_of, time(), ZoneInfo(inputs.settings.timezone))
    cut = midnight.astimezone(UTC).replace(tzinfo=None)
    known_at = pl.min_horizontal("starts_at", "purchased_at", "cancel_requested_at")
    endings = [pl.when(pl.col(name) < cut).then(name) for name in ("cancel_requested_at", "ended_at")]
    return raw | {
        "contracts": raw["contracts"].filter(known_at < cut).with_columns(endings),
        "messages": raw["messages"].filter(pl.col("sent_at") < cut),
    }
