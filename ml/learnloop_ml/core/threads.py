"""Work on all cores. It pays where the work is in NumPy, polars, LightGBM or a kernel that releases the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from threading import Lock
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


def side_by_side(*works: Callable[[], Made]) -> list[Made]:
    """Each gets a thread at once, so one that waits for another's result holds up no core."""
    with ThreadPoolExecutor(max(len(works), 1)) as pool:
        return list(pool.map(lambda work: work(), works))


def once(work: Callable[[], Made]) -> Callable[[], Made]:
    """Like `functools.cache`, but threads that ask at the same time share one call."""
    lock, cached = Lock(), cache(work)

    def shared() -> Made:
        with lock:
            return cached()

    return shared


def one_blas_thread() -> AbstractContextManager:
    """For small matrices. NumPy and SciPy have a pool each, and the idle one spins while the other works.

    The limit is the whole process's, so set it before starting threads, and not in them.
    """
    return threadpool_limits(1, "blas")
