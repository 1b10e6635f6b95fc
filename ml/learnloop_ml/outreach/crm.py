"""The plan as flat fields, for a team that writes and sends its messages in a CRM."""

from datetime import timedelta

import polars as pl

ITEM_FIELDS = ["content_id", "title", "url", "reason"]


def crm_messages(plan: pl.DataFrame, items: int) -> pl.DataFrame:
    """One row per learner with a message, with `items` recommendations as `item_1_title` and so on."""
    has_end = pl.col("reason").is_in(["trial_ending", "renewal_at_risk"])
    return plan.filter(pl.col("suppression").is_null()).select(
        *["learner_id", "message_id", "recipient", "reason", "priority", "risk", "value_at_stake", "send_at"],
        # As a time, it would be written to the CSV as if it were in UTC.
        pl.col("local_send_at").dt.strftime("%Y-%m-%d %H:%M"),
        "timezone",
        pl.col("deadline").alias("expires_on"),
        pl.when(has_end).then(pl.col("deadline") - timedelta(1)).alias("last_day"),
        *["audience", "display_name"],
        *(
            pl.col("recommendations").list.get(place, null_on_oob=True).struct[name].alias(f"item_{place + 1}_{name}")
            for place in range(items)
            for name in ITEM_FIELDS
        ),
    )
