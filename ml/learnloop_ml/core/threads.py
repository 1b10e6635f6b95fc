"""Work on all cores. It pays where the work is in NumPy, polars, LightGBM or a kernel that releases the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

import polars as pl
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Made = TypeVar("Made")


def in_threads(work: Callable[[Item], Made], items: Iterable[Item]) -> list[Made]:
    """The results in the order of the items."""
    if len(items := list(items)) < 2:
        return [work(item) for item in items]
    # Unlike the count of cores, this respects a container's quota.
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, items))


def one_blas_thread() -> AbstractContextManager:
    """For small matrices. NumPy and SciPy have a pool each, and the idle one spins while the other works."""
    return threadpool_limits(1, "blas")
