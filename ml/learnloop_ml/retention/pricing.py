"""How many subscribers a change of price can afford to lose."""

import polars as pl

CHANGES = [-0.2, -0.1, -0.05, 0.05, 0.1, 0.2, 0.5]


def break_even(subscribers: pl.DataFrame, margin: float) -> pl.DataFrame:
    """For each renewing plan and change of price, the loss of subscribers that leaves the total margin as it is.

    The cost of serving a subscriber does not change with the price. So a change c takes each one's margin from m to
    m + c, and the share c / (m + c) may leave. A cut needs a gain, and none makes up for one that wipes out the margin.

    Args:
        subscribers: `subscriber_value`.
        margin: The share of today's price that is left after the cost of serving.
    """
    plans = subscribers.filter(pl.col("mrr") > 0).group_by("plan").agg(pl.col("price").mean(), subscribers=pl.len())
    change = pl.col("price_change")
    return (
        plans.join(pl.DataFrame({"price_change": CHANGES}), how="cross")
        .with_columns(
            new_price=pl.col("price") * (1 + change),
            break_even_loss=pl.when(margin + change > 1e-9).then(change / (margin + change)),
        )
        .with_columns(break_even_subscribers=pl.col("subscribers") * (1 - pl.col("break_even_loss")))
        .sort("plan", "price_change")
    )
