"""Spreadsheets and data frames save dates as midnights, which must not pass for the hour of a visit."""

from pathlib import Path

import duckdb

from learnloop.intake.merging.parts import write
from learnloop.intake.values.parsing import Parser, to_utc
from learnloop.settings.schema import InputTable
from learnloop.util.database import literal, parquet


def with_dates_marked(db: duckdb.DuckDBPyConnection, table: InputTable, path: Path, parser: Parser) -> Path:
    """Midnights are dates up to the first day that has another time, so later days never change earlier ones."""
    time, rows = table.happened_at, parquet(path)

    def day_in(zone: str) -> str:
        local = time if zone == "UTC" else f"timezone({literal(zone)}, timezone('UTC', {time}))"
        return f"date_trunc('day', {local})"

    is_local_midnight = f"{time} = {to_utc(day_in(parser.zone), parser.zone)}"
    is_midnight = f"({time} = {day_in('UTC')} or {is_local_midnight})"
    first = f"select min({time}) as {time} from {rows} where has_time"
    if not db.execute(f"from ({first}) where {is_midnight}").fetchall():
        return path
    its_day = to_utc(day_in(parser.day_zone), parser.day_zone)
    [(limit,)] = db.execute(f"select {its_day} from ({first} and not {is_midnight})").fetchall()
    is_date = f"has_time and {time} < timestamp '{limit or 'infinity'}'"
    if not db.execute(f"from {rows} where {is_date} limit 1").fetchall():
        return path
    same_date = to_utc(day_in(parser.zone), parser.day_zone)
    moved = f"case when {is_date} and {is_local_midnight} then {same_date} else {time} end"
    changes = f"has_time and not ({is_date}) as has_time, {moved} as {time}"
    return path.with_name(write(db, f"select * replace ({changes}) from {rows}", path.parent)[0])
