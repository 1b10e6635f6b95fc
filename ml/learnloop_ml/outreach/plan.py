"""The day's contact plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.outreach.audience import describe_audience
from learnloop_ml.outreach.caps import rank_messages, saved_for_later, with_recent_contact
from learnloop_ml.outreach.holdout import is_drawn
from learnloop_ml.outreach.message_ids import with_message_ids
from learnloop_ml.outreach.offers import tidy, with_offers, with_test_arms
from learnloop_ml.outreach.purchases import with_contract_news
from learnloop_ml.outreach.send_time import choose_send_times
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.outreach.triggers import REASONS, coming_trials, find_reasons, learner_states

LONGEST_NAME = 40
MESSAGE = ["message_id", "priority", "send_at", "local_send_at", "recommendations"]
AUDIENCE = ["audience", "siblings", "told_apart_by", "birth_order"]
COLUMNS = [
    *["learner_id", "recipient", "reason", "risk", "value_at_stake", "deadline", "arm", "suppression", *MESSAGE],
    *["mailbox", "household", "is_qualified", "weight", "send_time_arm", "items_arm", "recent_messages", *AUDIENCE],
    *["display_name", "program", "country", "timezone", "signed_up_on", "auto_renew"],
]


@dataclass(frozen=True)
class Records:
    """What the plan knows beside the day's tables. It only holds mail back, so it is not cut at the as-of day."""

    people: pl.DataFrame
    """The table `learners` with `display_name`, as `assign_arms` returns it."""
    refusals: Callable[[pl.DataFrame], pl.Series]
    """For rows of `learner_id` and `mailbox`, the suppression that a standing refusal gives, or nothing."""
    contracts: pl.DataFrame
    """The input table, with times in UTC."""
    history: pl.DataFrame
    """The messages that went out, from `combine_history`."""
    planned: pl.DataFrame
    """The ids that earlier plans gave out, oldest first."""


def stale_log(freshness: pl.DataFrame, today: date, settings: OutreachSettings) -> str | None:
    """Name the watched log, if any, that has gone quiet. `freshness` has `log` and `last_event_on`."""
    for log, last in freshness.select("log", "last_event_on").rows():
        if log in settings.watched_logs and (today - last).days >= settings.stale_after_days:
            return f"the {log} log is stale: its newest event is from {last}, {(today - last).days} days before {today}"
    return None


def plan_contacts(
    tables: Tables,
    records: Records,
    as_of: date,
    settings: OutreachSettings,
    *,
    zone: str = "UTC",
    needs_contract: bool = True,
    is_stale: bool = False,
) -> pl.DataFrame:
    """One row per learner with a reason. Those without a `suppression` have a message, which siblings share.

    `zone` is the one in which days begin, and `needs_contract` says that access takes a trial or paid time.
    """
    people = records.people.with_columns(
        has_refused=pl.col("contact_allowed").eq(False).any().over("mailbox"),
        has_both_arms=pl.col("arm").n_unique().over("mailbox") > 1,
    )
    mailboxes = people.select("learner_id", "mailbox")
    history = records.history.join(mailboxes, on="learner_id")
    states = learner_states(tables, as_of)

    reasons = find_reasons(states, as_of, settings, needs_contract)
    families = people.join(mailboxes.join(reasons, on="learner_id"), on="mailbox", how="semi").with_columns(
        tidy(pl.col(name), LONGEST_NAME).alias(name) for name in ("display_name", "program")
    )
    plan = reasons.join(families, on="learner_id").join(describe_audience(families, as_of, settings), on="learner_id")
    plan = with_contract_news(plan, records.contracts, as_of, zone)
    plan = with_recent_contact(plan, history, as_of, settings)
    plan = with_test_arms(_with_weights(plan, tables, settings), tables, settings)
    plan = plan.with_columns(refusal=records.refusals(plan), suppression=pl.lit(None, pl.String))

    # These apply to both arms alike, so the learners who pass them can be compared.
    has_addresses = people["recipient"].is_not_null().any()
    plan = _suppress(
        plan,
        {
            "no_consent": pl.col("contact_allowed").ne_missing(True),
            "no_address": ~pl.col("has_address") & has_addresses,
            "address_opted_out": pl.col("has_refused") | (pl.col("refusal") == "address_opted_out"),
            "unsubscribed": pl.col("refusal") == "unsubscribed",
            "bounced": pl.col("refusal") == "bounced",
            "stale_log": pl.lit(is_stale),
            "asked_to_cancel": pl.col("has_asked_to_cancel") | pl.col("has_cancelled"),
            "has_bought": pl.col("has_bought"),
            "unlikely_to_convert": (pl.col("reason") == "trial_ending") & pl.col("is_unlikely_to_convert"),
            "unlikely_to_help": pl.col("weight").is_null(),
        },
    ).with_columns(is_qualified=pl.col("suppression").is_null() & ~pl.col("has_both_arms"))
    plan = _suppress(
        plan,
        {
            "holdout": pl.col("arm") == "holdout",
            "address_in_holdout": pl.col("has_both_arms"),
            "recently_contacted": pl.col("is_repeat"),
            "weekly_cap": pl.col("recent_messages") >= settings.weekly_cap,
        },
    )
    coming = coming_trials(states, as_of, settings).join(mailboxes, on="learner_id")
    saved = saved_for_later(_unsuppressed(plan), coming, history, as_of, settings)
    plan = _suppress(plan, {"saved_for_later": pl.col("mailbox").is_in(saved.implode())})

    contacts = with_offers(_unsuppressed(plan), tables, settings)
    contacts = contacts.join(choose_send_times(contacts, as_of, settings, zone), on="mailbox")
    contacts = contacts.join(rank_messages(contacts, settings), on="mailbox")
    over_cap = contacts.filter("is_over_daily_cap")["mailbox"]
    plan = _suppress(plan, {"daily_cap": pl.col("mailbox").is_in(over_cap.implode())})
    contacts = contacts.remove("is_over_daily_cap")
    contacts = with_message_ids(contacts, records.planned, records.history, as_of, zone, settings)
    plan = plan.join(contacts.select("learner_id", *MESSAGE), on="learner_id", how="left")
    return plan.select(COLUMNS).sort("learner_id")


def _suppress(plan: pl.DataFrame, causes: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """A row keeps the first suppression that applies to it."""
    named = [pl.when(applies).then(pl.lit(name)) for name, applies in causes.items()]
    return plan.with_columns(suppression=pl.coalesce("suppression", *named))


def _unsuppressed(plan: pl.DataFrame) -> pl.DataFrame:
    return plan.filter(pl.col("suppression").is_null())


def _with_weights(plan: pl.DataFrame, tables: Tables, settings: OutreachSettings) -> pl.DataFrame:
    """Of those whom a message is unlikely to help, a random share stands for all, and the rest have no `weight`."""
    if "unlikely_to_help" not in tables:
        return plan.with_columns(weight=pl.lit(1.0))
    unlikely = tables["unlikely_to_help"].select("learner_id", "metric", is_unlikely=True).collect()
    is_explored = is_drawn(f"{settings.experiment}:explore", plan["household"], settings.explore_share)
    return (
        plan.with_columns(metric=pl.col("reason").replace(REASONS), is_explored=is_explored)
        .join(unlikely, on=["learner_id", "metric"], how="left", maintain_order="left")
        .with_columns(
            weight=pl.when(pl.col("is_unlikely").is_null())
            .then(1.0)
            .when("is_explored")
            .then(1 / settings.explore_share)
        )
    )
