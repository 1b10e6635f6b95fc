"""Parquet files as polars frames."""

from pathlib import Path

import polars as pl

from learnloop.util.files import replacing


def scan(*paths: Path) -> pl.LazyFrame:
    """Left alone, polars takes a folder such as `school [old]` for a pattern, and `year=2024` for a column."""
    return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)


def read_or_empty(path: Path, schema: pl.Schema) -> pl.DataFrame:
    """For a record that has no file until its first row."""
    return scan(path).collect() if path.exists() else schema.to_frame()


def write_whole(rows: pl.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        rows.write_parquet(draft)
