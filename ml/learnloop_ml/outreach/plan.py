"""The day's contact plan."""

import hashlib
from datetime import date, timedelta

import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.send_time import choose_send_times
from learnloop_ml.outreach.settings import OutreachSettings

# One plain address: nothing that a mail header could read as a list, a comment or a new line.
ADDRESS = r"""^[^\s\p{C}@,;:<>()\[\]"\\]+@[\w-]+(\.[\w-]+)+$"""
ITEM = pl.Struct(dict.fromkeys(["content_id", "title", "url", "reason"], pl.String))


def stale_log(freshness: pl.DataFrame, today: date, settings: OutreachSettings) -> str | None:
    """Name the watched log, if any, that has gone quiet. `freshness` has `log` and `last_event_on`."""
    for log, last in freshness.select("log", "last_event_on").rows():
        if log in settings.watched_logs and (today - last).days >= settings.stale_after_days:
            return f"the {log} log is stale: its newest event is from {last}, {(today - last).days} days before {today}"
    return None


def plan_contacts(
    reasons: pl.DataFrame,
    tables: Tables,
    history: pl.DataFrame,
    as_of: date,
    settings: OutreachSettings,
    is_stale: bool,
) -> pl.DataFrame:
    """One row per learner with a reason. Those without a `suppression` have a message, which siblings share.

    `history` has the earlier messages: `learner_id`, `message_id`, `sent_on`, and `reason` where it is known.
    """
    learners = tables["learners"].select(
        "learner_id", "household_id", "contact_email", "contact_allowed", "timezone", "signed_up_on"
    )
    everyone = assign_arms(learners.collect(), settings).with_columns(
        has_refused=pl.col("contact_allowed").eq(False).any().over("recipient")
    )
    history = history.filter(pl.col("sent_on") < as_of)
    this_week = (
        history.filter(pl.col("sent_on") >= as_of - timedelta(7))
        .join(everyone, on="learner_id")
        .group_by("recipient")
        .agg(recent_messages=pl.col("message_id").n_unique())
    )
    repeats = (
        history.filter(pl.col("sent_on") >= as_of - timedelta(settings.repeat_after_days))
        .select("learner_id", "reason", is_repeat=True)
        .unique()
    )
    suppressions = {
        "no_consent": pl.col("contact_allowed").ne_missing(True),
        "no_address": ~pl.col("recipient").str.contains(ADDRESS).fill_null(False),
        "address_opted_out": pl.col("has_refused"),
        "stale_log": pl.lit(is_stale),
        "asked_to_cancel": pl.col("has_asked_to_cancel"),
        "holdout": pl.col("arm") == "holdout",
        "recently_contacted": pl.col("is_repeat"),
        "weekly_cap": pl.col("recent_messages") >= settings.weekly_cap,
    }
    plan = (
        reasons.join(everyone, on="learner_id")
        .join(this_week, on="recipient", how="left")
        .join(repeats, on=["learner_id", "reason"], how="left")
        .with_columns(pl.col("recent_messages").fill_null(0))
        .with_columns(
            suppression=pl.coalesce(pl.when(applies).then(pl.lit(name)) for name, applies in suppressions.items())
        )
        .sort("learner_id")
    )
    contacts = _with_offers(plan.filter(pl.col("suppression").is_null()), tables, settings)
    messages = choose_send_times(contacts, as_of, settings)
    ids = [hashlib.sha256(f"{as_of} {recipient}".encode()).hexdigest()[:24] for recipient in messages["recipient"]]
    contacts = contacts.join(messages.with_columns(message_id=pl.Series(ids, dtype=pl.String)), on="recipient")
    details = ["message_id", "send_at", "local_send_at", "recommendations"]
    return plan.join(
        contacts.select("learner_id", *details), on="learner_id", how="left", maintain_order="left"
    ).select(
        *["learner_id", "recipient", "reason", "arm", "suppression", *details],
        *["deadline", "timezone", "signed_up_on", "recent_messages"],
    )


def _with_offers(contacts: pl.DataFrame, tables: Tables, settings: OutreachSettings) -> pl.DataFrame:
    """Add each learner's best items and preferred times, where those areas could run."""
    offers = contacts.lazy().with_columns(
        recommendations=pl.lit([], pl.List(ITEM)), probabilities=pl.lit(None, pl.List(pl.Float64))
    )
    if "recommendations" in tables:
        items = (
            tables["recommendations"]
            .filter(pl.col("rank") <= settings.recommendations)
            .join(contacts.lazy(), on="learner_id", how="semi")
            .join(tables["content"], on="content_id", how="left")
            .with_columns(pl.col("reason").cast(pl.String), title=pl.coalesce("title", "content_id"))
            .group_by("learner_id")
            .agg(recommendations=pl.struct(*ITEM.to_schema()).sort_by("rank"))
        )
        offers = offers.update(items, on="learner_id")
    if "send_times" in tables:
        slots = tables["send_times"].select("learner_id", pl.col("probabilities").cast(pl.List(pl.Float64)))
        offers = offers.update(slots, on="learner_id")
    return offers.sort("learner_id").collect()
