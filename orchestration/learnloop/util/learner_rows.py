"""Finds the rows of a table that name a learner."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

from learnloop.util.files import replacing
from learnloop.util.frames import scan

ID_COLUMN = r"(^|_)(learner|other|friend|sibling)_ids?$"

ErasedAmong = Callable[[Iterable[str]], set[str]]


def is_joined_ids(column: str, is_text: bool) -> bool:
    """Ids that are joined into one text cannot be told apart, so an erasure takes all rows of their table."""
    return is_text and column.endswith("_ids")


def erase_rows(path: Path, erased_among: ErasedAmong) -> bool:
    """Rewrite a Parquet file without the rows of erased learners. Returns whether it had to."""
    rows = scan(path)
    named = []
    for column, kind in rows.collect_schema().items():
        if not re.search(ID_COLUMN, column):
            continue
        if is_joined_ids(column, kind == pl.String):
            named.append(pl.lit(True))
            continue
        is_list = isinstance(kind, pl.List)
        ids = (pl.col(column).explode() if is_list else pl.col(column)).cast(pl.String).drop_nulls().unique()
        if erased := sorted(erased_among(rows.select(ids).collect()[column])):
            match = (pl.element() if is_list else pl.col(column)).cast(pl.String).is_in(erased)
            named.append(pl.col(column).list.eval(match).list.any() if is_list else match)
    if named:
        with replacing(path) as draft:
            rows.remove(pl.any_horizontal(named)).sink_parquet(draft)
    return bool(named)
