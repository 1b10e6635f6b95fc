"""Random samples, which bound what a fit costs."""

import polars as pl


def at_most(rows: pl.DataFrame, count: int, seed: int) -> pl.DataFrame:
    return rows.sample(count, seed=seed) if len(rows) > count else rows
