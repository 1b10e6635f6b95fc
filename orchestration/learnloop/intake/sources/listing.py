"""Whether the input has changed, told without reading it."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from learnloop.home import Home
from learnloop.intake.exports import tables_read
from learnloop.intake.sources.opening import open_data
from learnloop.remote.address import Location, location
from learnloop.settings import Settings
from learnloop.util.digests import digest
from learnloop.util.errors import UserError
from learnloop.util.files import write_text

# Dagster ends a sensor's turn after a minute.
POLL_TIMEOUT_SECONDS = 20


class Poll(BaseModel):
    """What the databases and buckets last answered."""

    digest: str = ""
    asked_at: float = 0
    is_steady: bool = False
    """The answer before it was the same."""


def listing(data: Location, home: Home, code_version: str, is_fresh: bool = False) -> tuple[str, float]:
    """A digest of the state of the input, and the time of its last change.

    With `code_version` in it, an upgrade counts as a change, and a server starts the run that it needs by itself.
    Servers are asked only every `connections.poll_seconds`, unless `is_fresh`.
    """
    settings = Settings()
    with suppress(UserError):  # The run says what is wrong with them.
        settings = home.settings()
    places = {name: location(settings.intake.mapping(name).source or data) for name in tables_read(settings)}
    folders = {place for place in places.values() if isinstance(place, Path)}
    files = sorted(file for folder in folders for file in _files(folder, home))
    changed_at = max((file[2] for file in files), default=0)
    if not (remote := [name for name, place in places.items() if isinstance(place, str)]):
        return digest(files, code_version), changed_at
    poll = _poll(data, home, settings, remote, is_fresh)
    return digest(files, poll.digest, code_version), changed_at if poll.is_steady else time.time()


def listing_file(home: Home) -> Path:
    """Holds the listing that intake last set out to read."""
    return home.versions / "data.listing"


def _files(folder: Path, home: Home) -> list[tuple[str, int, float]]:
    paths = [*folder.glob("[!.]*"), *folder.glob("[!.]*/**/[!.]*")]
    inputs = [path for path in paths if folder.is_relative_to(home.root) or not path.is_relative_to(home.root)]
    return [(str(path), path.stat().st_size, path.stat().st_mtime) for path in inputs if path.is_file()]


def _poll(data: Location, home: Home, settings: Settings, tables: list[str], is_fresh: bool) -> Poll:
    record, last = home.versions / "sources.json", Poll()
    with suppress(FileNotFoundError, ValidationError):
        last = Poll.model_validate_json(record.read_bytes())
    if not is_fresh and abs(time.time() - last.asked_at) < settings.connections.poll_seconds:
        return last
    try:
        answer = _ask(data, home, settings, tables)
    except UserError:
        # An outage is no new data. But after a run that met one, the next answer is news.
        answer = "" if is_fresh else last.digest
    poll = Poll(digest=answer, asked_at=time.time(), is_steady=answer == last.digest)
    write_text(record, poll.model_dump_json())
    return poll


def _ask(data: Location, home: Home, settings: Settings, tables: list[str]) -> str:
    timeout = min(POLL_TIMEOUT_SECONDS, settings.connections.timeout_seconds)
    hasty = settings.connections.model_copy(update={"timeout_seconds": timeout})
    today = datetime.now(ZoneInfo(settings.timezone)).replace(hour=0, minute=0, second=0, microsecond=0)
    with open_data(data, home, settings.model_copy(update={"connections": hasty})) as sources:
        return digest(
            [
                sources.of(name).signs(files, purpose, today.astimezone(UTC))
                for name in tables
                for _, files, purpose in sources.locate(tables_read(settings)[name])
            ]
        )
