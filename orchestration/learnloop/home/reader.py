from collections.abc import Callable

import polars as pl

from learnloop.home.store import Store
from learnloop.util.errors import UserError
from learnloop.util.frames import scan

Reader = Callable[[str], pl.LazyFrame | None]


def reader(store: Store) -> Reader:
    """For showing what there is: gives a published table, or None where it is absent or left from another day."""

    def read(name: str) -> pl.LazyFrame | None:
        try:
            files = store.files(name)
        except UserError:
            return None
        return scan(*files) if files else None

    return read


def currency_of(read: Reader) -> str | None:
    """That of every amount, where the input or the settings name one."""
    movements = read("mrr_movements")
    if movements is None or "currency" not in movements.collect_schema():
        return None
    currency: str | None = movements.select(pl.col("currency").max()).collect().item()
    return currency
