"""Random samples, which bound what a fit costs."""

import polars as pl


def at_most(rows: pl.DataFrame, count: int, seed: int) -> pl.DataFrame:
    return rows.sample(count, seed=seed) if len(rows) > count else rows


def sample_notes(subject: str, kept: int, available: int, unit: str, setting: str | None = None) -> list[str]:
    """A note for the run where a cap has left data out, and none where it has not."""
    if kept >= available:
        return []
    remedy = f" `{setting}` sets the limit." if setting else ""
    return [f"{subject} learnt from a random sample: {kept:,} of {available:,} {unit}.{remedy}"]
