"""The baseline of contract choice: how often each plan was chosen before."""

import numpy as np
import polars as pl

from learnloop_ml.habits.menu import Menu


def _situation() -> pl.Expr:
    return pl.concat_str("kind", "current_plan", separator=" ", ignore_nulls=True).alias("situation")


def count_shares(menu: Menu, occasions: pl.DataFrame) -> pl.DataFrame:
    """How often each plan, and then none, was chosen in each situation."""
    chosen = pl.col("chosen_plan")
    counts = [*((chosen == plan).sum() for plan in menu.plans), chosen.null_count()]
    return occasions.group_by(_situation()).agg(count.alias(str(number)) for number, count in enumerate(counts))


def share_probabilities(shares: pl.DataFrame, occasions: pl.DataFrame, prices: np.ndarray) -> np.ndarray:
    counts = occasions.select(_situation()).join(shares, "situation", "left", maintain_order="left")
    weights = counts.drop("situation").fill_null(0).to_numpy() + 0.5
    weights[:, :-1] *= ~np.isnan(prices)
    return (weights / weights.sum(axis=1, keepdims=True))[:, :-1]
