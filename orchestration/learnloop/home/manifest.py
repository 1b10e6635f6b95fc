"""What the raw tables say about themselves, as seen from the as-of day."""

from contextlib import suppress
from datetime import date, datetime

from pydantic import BaseModel, ValidationError

from learnloop.home import Home
from learnloop.settings.schema import ATTRIBUTE_PREFIX, MEASURE_PREFIX
from learnloop.util.digests import digest
from learnloop.util.errors import UserError


class InputManifest(BaseModel):
    as_of: date
    versions: dict[str, str] = {}
    """Each raw table's data version: a hash of its files and of how they were read."""
    rows: dict[str, int]
    """Per table, before the as-of day."""
    supplied_columns: list[str]
    """Each `table.column` that has a value before the as-of day."""
    last_activity_at: datetime | None
    """The newest session or launch before the as-of day, in UTC."""
    has_clock_times: bool = False

    @property
    def fingerprint(self) -> str:
        """One hash of all the input."""
        return digest(self.versions)

    @property
    def has_activity(self) -> bool:
        return self.last_activity_at is not None

    def columns(self, table: str, prefix: str) -> list[str]:
        return [name.partition(".")[2] for name in self.supplied_columns if name.startswith(f"{table}.{prefix}")]

    @property
    def measures(self) -> dict[str, list[str]]:
        return {log: self.columns(log, MEASURE_PREFIX) for log in ("sessions", "launches")}

    @property
    def attributes(self) -> list[str]:
        return self.columns("learners", ATTRIBUTE_PREFIX)


def read_manifest(home: Home) -> InputManifest:
    with suppress(FileNotFoundError, ValidationError):
        return InputManifest.model_validate_json((home.raw / "snapshot.json").read_bytes())
    raise UserError("No input has been read yet, so materialise the raw tables first.")
