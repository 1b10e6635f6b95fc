"""The messages that have gone out, by `learnloop send` or through a team's CRM."""

from datetime import timedelta

import polars as pl

from learnloop_ml.outreach.message_ids import ID_LENGTH
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.outreach.triggers import REASONS

HISTORY = pl.Schema({"learner_id": pl.String, "message_id": pl.String, "sent_on": pl.Date, "reason": pl.String})


def combine_history(
    own: pl.DataFrame, logged: pl.DataFrame, planned: pl.DataFrame, zone: str, settings: OutreachSettings
) -> pl.DataFrame:
    """One row per learner and message that went out (see `HISTORY`), with its reason where that can be known.

    `own` is what `send` delivered, `logged` the input table `messages` with times in UTC, and `planned` the ids that
    plans have given out (see `message_ids.PLANNED`).
    """
    given_id = pl.col("message_id")
    logged = (
        logged.drop_nulls("sent_at")
        .select(
            "learner_id",
            # A mail service may report the whole header, <ID@domain>.
            message_id=pl.coalesce(
                given_id.str.extract(f"^<?([0-9a-f]{{{ID_LENGTH}}})@"), given_id, pl.col("sent_at").cast(pl.String)
            ),
            sent_on=pl.col("sent_at").dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.date(),
            reason=pl.col("reason").str.to_lowercase().str.replace_all(r"[\s-]+", "_"),
        )
        .unique()
        .join(own, on="message_id", how="anti")
    )
    may_be_ours = pl.col("reason").is_null() | pl.col("reason").is_in(list(REASONS))
    # A service that gives its own ids reports what `send` delivered as another message of the same day.
    echoes = logged.filter(may_be_ours).join(own, on=["learner_id", "sent_on"], how="semi")
    logged = logged.join(echoes, on=["learner_id", "message_id", "sent_on"], how="anti")

    # Without our id or a reason, a message to a learner who had one waiting is taken to be that one. A team that
    # uses `send` at the time has no CRM to do so, and its other mail is left alone.
    pause = timedelta(settings.repeat_after_days)
    last_own = own["sent_on"].max()
    has_crm = pl.lit(True) if last_own is None else pl.col("sent_on") > pl.lit(last_own) + 2 * pause
    is_that_one = (
        pl.when(pl.col("reason").is_null()).then(has_crm).otherwise(pl.col("reason") == pl.col("reason_planned"))
    )
    guessed = (
        logged.join(planned, on="message_id", how="anti")
        .join(planned.join(logged, on="message_id", how="anti"), on="learner_id", suffix="_planned")
        .filter(is_that_one, pl.col("sent_on").is_between(pl.col("planned_on"), pl.col("planned_on") + pause))
        .group_by("learner_id", "message_id", "sent_on")
        .agg(our_id=pl.col("message_id_planned").sort_by("planned_on", "message_id_planned").last())
        .filter(pl.col("sent_on") == pl.col("sent_on").min().over("our_id"))
    )
    logged = logged.join(guessed, on=["learner_id", "message_id", "sent_on"], how="left").with_columns(
        message_id=pl.coalesce("our_id", "message_id")
    )
    # The log may name only one of the siblings who shared a message.
    ours = logged.select("message_id", "sent_on").unique().join(planned, on="message_id")
    others = logged.join(planned, on="message_id", how="anti")
    return pl.concat(rows.select(HISTORY.names()) for rows in (own, ours, others))
