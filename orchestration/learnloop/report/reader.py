from collections.abc import Callable

import polars as pl

from learnloop.errors import UserError
from learnloop.frames import scan
from learnloop.store import Store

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
