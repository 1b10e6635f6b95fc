"""How often a mailbox is written to, and which messages go first where a cap binds."""

from datetime import date, timedelta

import polars as pl

from learnloop_ml.outreach.settings import OutreachSettings

WEEK = timedelta(7)
# Some services give one id to a whole mailing, or to every issue of a newsletter.
MESSAGES = pl.struct("message_id", "sent_on").n_unique()


def with_recent_contact(
    contacts: pl.DataFrame, history: pl.DataFrame, today: date, settings: OutreachSettings
) -> pl.DataFrame:
    """Add `is_repeat` and the week's `recent_messages` to rows of `learner_id`, `reason` and `mailbox`.

    `history` has each earlier message with its learner's `mailbox`.
    """
    this_week = history.filter(pl.col("sent_on") >= today - WEEK).group_by("mailbox").agg(recent_messages=MESSAGES)
    repeats = (
        history.filter(pl.col("sent_on") >= today - timedelta(settings.repeat_after_days))
        .select("learner_id", "reason", is_repeat=True)
        .unique()
    )
    return (
        contacts.join(this_week, on="mailbox", how="left", maintain_order="left")
        .join(repeats, on=["learner_id", "reason"], how="left", maintain_order="left")
        .with_columns(pl.col("recent_messages").fill_null(0), pl.col("is_repeat").fill_null(False))
    )


def saved_for_later(
    contacts: pl.DataFrame, coming: pl.DataFrame, history: pl.DataFrame, as_of: date, settings: OutreachSettings
) -> pl.Series:
    """The mailboxes at which a message now would leave no room under the weekly cap for one with more at stake.

    `coming` has the `mailbox`, `deadline` and `value_at_stake` of messages that are not due yet.
    """
    now = contacts.group_by("mailbox").agg(value_now=pl.col("value_at_stake").sum())
    counted_from = pl.col("deadline") - timedelta(1) - WEEK
    rivals = coming.join(now, on="mailbox").filter(
        counted_from <= as_of, pl.col("value_at_stake") > pl.col("value_now")
    )
    still_counted = pl.struct("message_id", "sent_on").filter(pl.col("sent_on") >= counted_from).n_unique()
    return (
        rivals.join(history.select("mailbox", "message_id", "sent_on"), on="mailbox", how="left")
        .group_by("mailbox", "learner_id")
        .agg(messages=still_counted)
        .filter(pl.col("messages") == settings.weekly_cap - 1)["mailbox"]
    )


def rank_messages(contacts: pl.DataFrame, settings: OutreachSettings) -> pl.DataFrame:
    """Each `mailbox` with its `priority`, from 1 for the most at stake, and whether it `is_over_daily_cap`."""
    messages = (
        contacts.group_by("mailbox")
        .agg(pl.col("value_at_stake").sum(), pl.col("risk").max(), day=pl.col("local_send_at").first().dt.date())
        .sort("value_at_stake", "risk", "mailbox", descending=[True, True, False], nulls_last=True)
        .with_row_index("priority", offset=1)
    )
    cap = len(messages) if settings.daily_cap is None else settings.daily_cap
    return messages.select(
        "mailbox", pl.col("priority").cast(pl.Int32), is_over_daily_cap=pl.int_range(pl.len()).over("day") >= cap
    )
