"""What the raw tables say about themselves, as seen from the as-of day."""

import hashlib
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from learnloop.database import connect, literal, parquet
from learnloop.errors import UserError
from learnloop.files import write_text
from learnloop.home import Home
from learnloop.intake.schema import ATTRIBUTE_PREFIX, LOGS, MEASURE_PREFIX, TABLES
from learnloop.settings import Settings


class Snapshot(BaseModel):
    as_of: date
    fingerprint: str
    """A hash of the input files and of how they were read."""
    rows: dict[str, int]
    """Per table, before the as-of day."""
    supplied_columns: list[str]
    """Each `table.column` that has a value before the as-of day."""
    last_activity_at: datetime | None
    """The newest session or launch before the as-of day, in UTC."""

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

    @property
    def logs(self) -> str:
        return f"{self.as_of} {self.fingerprint}"

    def stamp(self, settings: Settings) -> str:
        """Tables with the same stamp were built from the same logs, day and definitions."""
        definitions = hashlib.sha256(settings.features.model_dump_json().encode()).hexdigest()[:12]
        return f"{self.logs} {definitions}"


def read_snapshot(home: Home) -> Snapshot:
    path = home.raw / "snapshot.json"
    if not path.exists():
        raise UserError("No input has been read yet, so materialise the raw tables first.")
    return Snapshot.model_validate_json(path.read_bytes())


def take_snapshot(home: Home, settings: Settings, fingerprint: str, as_of: date | None) -> Snapshot:
    """Settle the as-of day for the raw tables in the home, and record what lies before it."""
    with home.scratch() as scratch:
        snapshot = survey(home.raw, scratch, settings, fingerprint, as_of)
    path, text = home.raw / "snapshot.json", snapshot.model_dump_json(indent=1)
    if not path.exists() or path.read_text("utf-8") != text:
        write_text(path, text)
    return snapshot


def survey(raw: Path, scratch: Path, settings: Settings, fingerprint: str = "", as_of: date | None = None) -> Snapshot:
    zone = ZoneInfo(settings.timezone)
    today = datetime.now(zone).date()
    if as_of and as_of > today:
        raise UserError(f"The as-of day {as_of} is in the future; the latest possible is {today}.")

    def midnight(day: date) -> str:
        return f"timezone('UTC', timezone({literal(zone)}, timestamp '{day}'))"

    def before(name: str, day: date) -> str:
        table = TABLES[name]
        past = [f"case when {column} < {midnight(day)} then {column} end as {column}" for column in table.pending]
        return f"""(
            select * {f"replace ({', '.join(past)})" if past else ""} from {parquet(raw / f"{name}.parquet")}
            where coalesce({table.happened_at or "null"} < {midnight(day)}, true))"""

    with connect(scratch) as db:

        def newest(tables: tuple[str, ...], day: date) -> datetime | None:
            latest = ", ".join(f"(select max({TABLES[name].happened_at}) from {before(name, day)})" for name in tables)
            moment: datetime | None = db.sql(f"select greatest({latest})").fetchall()[0][0]
            return moment

        if (latest := newest(LOGS, as_of or today + timedelta(1))) is None:
            raise UserError(f"The data has no contract, session or launch before {as_of or today}.")
        as_of = as_of or min(latest.replace(tzinfo=UTC).astimezone(zone).date() + timedelta(1), today)

        rows, supplied = {}, []
        for name in TABLES:
            counts = db.sql(f"select count(*), count(columns(*)) from {before(name, as_of)}")
            rows[name], *filled = counts.fetchall()[0]
            supplied += [f"{name}.{column}" for column, count in zip(counts.columns[1:], filled, strict=True) if count]
        if not any(rows[name] for name in LOGS):
            raise UserError(f"The data has no contract, session or launch before {as_of}; today is not over yet.")
        last_activity_at = newest(("sessions", "launches"), as_of)

    return Snapshot(
        as_of=as_of, fingerprint=fingerprint, rows=rows, supplied_columns=supplied, last_activity_at=last_activity_at
    )
