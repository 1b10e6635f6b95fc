"""Deletes what the home no longer needs."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from learnloop.home import Home

DAY = 86_400
HISTORY_DAYS = 90
BACKTESTS_KEPT = 5


def prune(home: Home, dbt_version: str) -> None:
    for folder in (path for path in home.root.glob("scratch/*") if path.is_dir()):
        lock = folder.with_suffix(".lock")
        with suppress(Timeout), FileLock(lock, timeout=0):
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)
    for draft in drafts(home):
        _delete_if_older(draft, 600)
    for parsed in home.dbt.glob("*/manifest.json"):
        # A server that started before an upgrade may still be reading the last one.
        if parsed.parent.name != dbt_version and time.time() - parsed.stat().st_mtime > DAY:
            shutil.rmtree(parsed.parent, ignore_errors=True)
    for page in home.mlflow.glob("artifacts/*/*/artifacts/charts.html"):
        _delete_if_older(page, HISTORY_DAYS * DAY)
    for backtest in sorted(home.backtests.glob("[0-9]*"))[:-BACKTESTS_KEPT]:
        shutil.rmtree(backtest)


def drafts(home: Home) -> Iterator[Path]:
    """What a killed process was writing."""
    yield from home.root.glob(".*.draft")
    for folder in (
        home.baseline,
        home.raw,
        home.outputs,
        home.features,
        home.history,
        home.mail,
        home.models,
        home.status,
        home.versions,
    ):
        yield from folder.rglob(".*.draft")


def _delete_if_older(path: Path, seconds: float) -> None:
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > seconds:
            path.unlink()
