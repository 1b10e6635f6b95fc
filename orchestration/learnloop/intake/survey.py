"""Settles the as-of day, and describes the raw tables as they are seen from it."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from learnloop.home import Home
from learnloop.home.manifest import InputManifest
from learnloop.intake.billing.refusals import refuse_unclear_prices
from learnloop.settings import Settings
from learnloop.settings.schema import LOGS, TABLES, InputTable
from learnloop.util.database import connect, literal, parquet
from learnloop.util.errors import UserError
from learnloop.util.files import replacing, write_if_changed


def write_manifest(home: Home, settings: Settings, versions: dict[str, str], as_of: date | None) -> InputManifest:
    """Settle the as-of day for the raw tables in the home, and record what lies before it."""
    with home.scratch() as scratch:
        manifest = survey(home.raw, scratch, settings, as_of)
    return save_manifest(home, settings, versions, manifest)


def save_manifest(home: Home, settings: Settings, versions: dict[str, str], surveyed: InputManifest) -> InputManifest:
    """For tables that were surveyed before they became the home's."""
    manifest = surveyed.model_copy(update={"versions": versions})
    with home.scratch() as scratch:
        _cut_own_tables(home, scratch, settings, manifest.as_of)
    write_if_changed(home.raw / "snapshot.json", manifest.model_dump_json(indent=1))
    return manifest


def survey(
    raw: Path | Mapping[str, Path], scratch: Path, settings: Settings, as_of: date | None = None
) -> InputManifest:
    """`raw` is the folder of the tables, or each table's file."""
    paths = {name: raw / f"{name}.parquet" for name in settings.intake.tables()} if isinstance(raw, Path) else raw
    zone = ZoneInfo(settings.timezone)
    today = datetime.now(zone).date()
    if as_of and as_of > today:
        raise UserError(f"The as-of day {as_of} is in the future; the latest possible is {today}.")

    def before(name: str, day: date) -> str:
        return known_before(paths[name], settings.intake.tables()[name], day, settings.timezone)

    with connect(scratch) as db:

        def newest(tables: tuple[str, ...], day: date) -> datetime | None:
            latest = ", ".join(f"(select max({TABLES[name].happened_at}) from {before(name, day)})" for name in tables)
            moment: datetime | None = db.sql(f"select greatest({latest})").fetchall()[0][0]
            return moment

        if (latest := newest(LOGS, as_of or today + timedelta(1))) is None:
            raise UserError(f"The data has no contract, session or launch before {as_of or today}.")
        as_of = as_of or min(latest.replace(tzinfo=UTC).astimezone(zone).date() + timedelta(1), today)

        rows, supplied = {}, []
        for name in settings.intake.tables():
            counts = db.sql(f"select count(*), count(columns(*)) from {before(name, as_of)}")
            rows[name], *filled = counts.fetchall()[0]
            supplied += [f"{name}.{column}" for column, count in zip(counts.columns[1:], filled, strict=True) if count]
        if not any(rows[name] for name in LOGS):
            raise UserError(f"The data has no contract, session or launch before {as_of}; today is not over yet.")
        contracts = parquet(paths["contracts"])
        known = f"(from {contracts} where least(starts_at, purchased_at) < {_midnight(as_of, settings.timezone)})"
        refuse_unclear_prices(db, known, settings)
        last_activity_at = newest(("sessions", "launches"), as_of)
        timed = " union all ".join(f"select has_time from {before(log, as_of)}" for log in ("sessions", "launches"))
        has_clock_times = bool(db.execute(f"from ({timed}) where has_time limit 1").fetchall())

    return InputManifest(
        as_of=as_of,
        rows=rows,
        supplied_columns=supplied,
        last_activity_at=last_activity_at,
        has_clock_times=has_clock_times,
    )


def known_before(path: Path, table: InputTable, day: date, zone: str) -> str:
    """SQL for a raw table as it stood at the start of `day`: without later rows, or later values in earlier rows."""
    midnight = _midnight(day, zone)
    known_from = {column: column for column in table.pending} | dict(table.known_from)
    blanked = [f"case when {time} < {midnight} then {column} end as {column}" for column, time in known_from.items()]
    columns = f"* replace ({', '.join(blanked)})" if blanked else "*"
    is_past = f"coalesce({table.happened_at or 'null'} < {midnight}, true)"
    return f"(select {columns} from {parquet(path)} where {is_past})"


def _midnight(day: date, zone: str) -> str:
    return f"timezone('UTC', timezone({literal(zone)}, timestamp '{day}'))"


def _cut_own_tables(home: Home, scratch: Path, settings: Settings, as_of: date) -> None:
    """A team's models read these copies, so they cannot see past the as-of day whatever their SQL."""
    for name, own in settings.intake.own.items():
        rows = known_before(home.raw / f"{name}.parquet", own.table(name), as_of, settings.timezone)
        with connect(scratch) as db, replacing(home.raw / "own" / f"{name}.parquet") as draft:
            db.execute(f"copy (from {rows}) to {literal(draft)} (format parquet)")


def log_spans(raw: Path, as_of: date) -> dict[str, tuple[datetime, datetime, int]]:
    """For each log with rows: its first and last times up to the as-of day, in UTC, and how many rows come later."""
    spans = {}
    with connect(raw) as db:
        for name in LOGS:
            time = TABLES[name].happened_at
            past = f"filter ({time} < date '{as_of}' + 1)"
            query = f"select min({time}) {past}, max({time}) {past}, count(*) - count(*) {past}"
            [span] = db.execute(f"{query} from {parquet(raw / f'{name}.parquet')}").fetchall()
            if span[0]:
                spans[name] = span
    return spans
