"""Which labelled rows a model learns from, and which it is judged on."""

import math

import polars as pl

HELD_OUT_SHARE = 0.25


def split_in_time(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Earlier and later rows. An outcome can happen from `begins_on`, and is known from `decided_on`.

    The earlier rows' outcomes were all decided, grace period included, before any of the later rows' could happen.
    """
    cut = rows["begins_on"].sort()[int(len(rows) * (1 - HELD_OUT_SHARE))]
    return rows.filter(pl.col("decided_on") <= cut), rows.filter(pl.col("begins_on") >= cut)


def rarer_outcomes(rows: pl.DataFrame) -> int:
    """How many learners there are on the smaller side of the outcome."""
    return min(rows.filter(pl.col("label") == side)["learner_id"].n_unique() for side in (True, False))


def weighted_sample(rows: pl.DataFrame, max_rows: int, seed: int, half_life_days: float = math.inf) -> pl.DataFrame:
    """At most `max_rows`, with weights that add up to about the number of distinct outcomes.

    A row's weight halves with each `half_life_days` by which it is `dated` before the newest. The commoner side is
    thinned first, as it tells least, and what is kept of it stands for the rest.
    """
    freshness = 0.5 ** ((pl.col("dated").max() - pl.col("dated")).dt.total_days() / half_life_days)
    rows = rows.with_columns(weight=freshness / freshness.sum() * pl.col("outcome").n_unique())
    rare, common = sorted((rows.filter(label=side) for side in (True, False)), key=len)
    rare_rows = min(len(rare), max_rows // 2)
    return pl.concat(
        part.sample(kept, seed=seed).with_columns(pl.col("weight") * len(part) / kept) if kept < len(part) else part
        for part, kept in [(rare, rare_rows), (common, max_rows - rare_rows)]
    )


def whole_learners(rows: pl.DataFrame, max_rows: int, seed: int) -> pl.DataFrame:
    """About `max_rows` rows, as all those of learners drawn at random."""
    return rows.filter(pl.col("learner_id").hash(seed) / 2**64 <= max_rows / len(rows))
