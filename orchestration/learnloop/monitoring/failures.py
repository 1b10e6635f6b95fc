"""Sees that a command's run is judged and told of, however it ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from filelock import Timeout

from learnloop.home import Home
from learnloop.home.runs import fail_run, read_runs
from learnloop.home.status import safe_message
from learnloop.monitoring.alerts import send_alerts
from learnloop.report.keeping import post_notice
from learnloop.util.terminal import show


@contextmanager
def monitored(home: Home) -> Iterator[None]:
    """A run may fail before its first step, as when DATA is not mounted, and then no status says so."""
    if read_runs(home).last:
        # A run that was killed could tell nobody.
        _alert(home)
    started = datetime.now(UTC)
    try:
        yield
    except Exception as error:
        # With the disk full, or another run going, the record stays as it is.
        with suppress(OSError, Timeout):
            if read_runs(home).last:
                with home.lock("run").acquire(timeout=0):
                    fail_run(home, safe_message(error), started)
                post_notice(home)
        raise
    finally:
        if read_runs(home).last:
            _alert(home)


def _alert(home: Home) -> None:
    show((f"learnloop: {warning}" for warning in send_alerts(home)), sys.stderr)
