"""Parquet files as polars frames."""

from pathlib import Path

import polars as pl


def scan(*paths: Path) -> pl.LazyFrame:
    """Left alone, polars takes a folder such as `school [old]` for a pattern, and `year=2024` for a column."""
    return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)
