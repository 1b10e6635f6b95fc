"""Who has already bought or cancelled, going by every contract row, even one that starts later."""

from datetime import date

import polars as pl


def with_contract_news(contacts: pl.DataFrame, contracts: pl.DataFrame, as_of: date, zone: str) -> pl.DataFrame:
    """Add `has_bought` and `has_cancelled` to rows of `learner_id`, `reason` and `deadline`.

    `contracts` is the input table, with times in UTC. `as_of` is the day for which the reasons were found.
    """

    def day(column: str) -> pl.Expr:
        return pl.col(column).dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.date()

    starts, price = day("starts_at"), pl.col("price")
    ends = pl.min_horizontal(day("ends_at"), day("ended_at")).fill_null(date.max)
    has_prices = bool((contracts["price"] > 0).any())
    is_paid = (price.is_null() | (price > 0) | (not has_prices)) & (ends > starts)
    # The end of a row that repeats says nothing of whether its next term will be paid.
    is_one_term = pl.col("billing_months").is_null() & pl.col("billing_days").is_null()
    buys_more = (starts >= as_of) | is_one_term
    has_bought = (
        pl.when(pl.col("reason") == "trial_ending")
        .then(is_paid & (ends > as_of))
        .when(pl.col("reason") == "renewal_at_risk")
        .then(is_paid & buys_more & (ends > pl.col("deadline")))
        .otherwise(False)
    )

    stopped_early = pl.when(day("ended_at") < day("ends_at").fill_null(date.max)).then(day("ended_at"))
    cancelled_on = pl.coalesce(day("cancel_requested_at"), stopped_early)
    # A row that starts later overrides a cancellation: the learner changed plan, or came back.
    last_start = starts.max()
    has_cancelled = cancelled_on.is_not_null() & ((starts == last_start) | (cancelled_on > last_start))

    news = (
        contracts.filter(price.is_null() | (price >= 0))
        .join(contacts.select("learner_id", "reason", "deadline"), on="learner_id")
        .group_by("learner_id")
        .agg(has_bought=has_bought.any(), has_cancelled=has_cancelled.any())
    )
    return contacts.join(news, on="learner_id", how="left", maintain_order="left").with_columns(
        pl.col("has_bought", "has_cancelled").fill_null(False)
    )
