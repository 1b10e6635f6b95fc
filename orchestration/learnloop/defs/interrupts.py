"""Ctrl-C, and Terminate in Dagster's UI, during a step."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptible() -> Iterator[None]:
    """End in KeyboardInterrupt whatever the block makes of the signal.

    dbt stops its query for no other exception, and DuckDB turns one that is raised in a callback into an SQL error.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    was_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if was_interrupted:
            raise KeyboardInterrupt from None
