"""Tells a daily run that could only repeat the last one, without the seconds that Dagster and dbt take to load."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from filelock import Timeout

import learnloop
import learnloop_ml
from learnloop.home import Home
from learnloop.home.runs import updating_runs
from learnloop.remote.address import location
from learnloop.settings import Settings
from learnloop.util.digests import digest
from learnloop.util.files import write_text
from learnloop.util.shipped import DBT_PROJECT, EXAMPLES

# What no run reads.
IGNORED_IN_HOME = ("backtests", "cache", "dagster", "dbt", "locks", "logs", "scratch", "tmp", "repeat")


def request_version(home: Home, settings: Settings, *options: object) -> str | None:
    """A hash of all outside the home that decides a run's results. None where a server is involved, and may differ."""
    mappings = [value for name, value in settings.values(["intake"]).items() if isinstance(value, dict)]
    mappings += [own.model_dump() for own in settings.intake.own.values()]
    places = [home.data(), *(location(mapping["source"]) for mapping in mappings if mapping.get("source"))]
    folders = [place for place in places if isinstance(place, Path)]
    if len(folders) < len(places) or os.environ.get("LEARNLOOP_PUBLISH_URL"):
        return None
    code = [Path(learnloop.__path__[0]), Path(learnloop_ml.__path__[0]), DBT_PROJECT, EXAMPLES]
    if settings.dbt_project:
        code.append(settings.dbt_project)
    files = [_file_states(folder, home.root) for folder in [*folders, *code]]
    today = datetime.now(ZoneInfo(settings.timezone)).date()
    return digest(files, settings.model_dump_json(), options, today)


def is_repeat(home: Home, request: str | None) -> bool:
    """Whether the last run answered the same request, and nothing in the home has changed. That counts as a run."""
    with suppress(Timeout, FileNotFoundError), home.lock("run").acquire(timeout=0):
        # A server's users may move a champion, or start a backfill, at any moment.
        if request and not home.is_served() and (home.root / "repeat").read_bytes() == _state(home, request).encode():
            with updating_runs(home) as runs:
                for run in filter(None, [runs.last, runs.last_good]):
                    run.ended_at = datetime.now(UTC)
            remember_request(home, request)
            return True
    return False


def remember_request(home: Home, request: str | None) -> None:
    """Call this after a good run."""
    if request and not home.is_served():
        write_text(home.root / "repeat", _state(home, request))


def _state(home: Home, request: str) -> str:
    # Every command writes home.json, and DATA and the settings that it names are part of the request.
    entries = [path for path in home.root.iterdir() if path.name not in (*IGNORED_IN_HOME, "home.json")]
    return digest(request, [_file_states(path) for path in sorted(entries)])


def _file_states(place: Path, left_out: Path | None = None) -> list[tuple[str, int, int, int]]:
    """The name, size and times of a file, or of each file in a folder."""
    files: Iterable[Path] = [place] if place.is_file() else _walk(place, left_out)
    states = ((str(path), path.stat()) for path in files if path.exists())
    return sorted((name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states)


def _walk(top: Path, left_out: Path | None) -> Iterable[Path]:
    for folder, folders, names in os.walk(top, followlinks=True):
        folders[:] = [name for name in folders if name != "__pycache__" and Path(folder, name) != left_out]
        # SQLite's shared memory changes whenever a database is opened.
        yield from (Path(folder, name) for name in names if not name.endswith("-shm"))
