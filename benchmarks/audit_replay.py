"""Replays real data night by night through the input audit, which should stop no run, and then through accidents.

python -m benchmarks.audit_replay DATA LAST_DAY NIGHTS DAYS_APART
"""

import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from learnloop.home import Home
from learnloop.home.baseline import keep_baseline
from learnloop.home.manifest import InputManifest
from learnloop.intake.audit.review import audit_input
from learnloop.intake.load import load_raw_tables
from learnloop.settings import Settings
from learnloop.settings.schema import LOGS, TABLES
from learnloop.util.files import replacing, write_text

STALLED_DAYS = (7, 12, 25)


def export(tables: dict[str, pl.DataFrame], day: date, folder: Path) -> dict[str, Path]:
    """The raw tables as they were on the morning of `day`."""
    for name, rows in tables.items():
        moment = pl.col(TABLES[name].happened_at) if name in TABLES and TABLES[name].happened_at else None
        with replacing(folder / f"{name}.parquet") as draft:
            (rows if moment is None else rows.filter((moment < day).fill_null(True))).write_parquet(
                draft, compression="lz4"
            )
    return {name: folder / f"{name}.parquet" for name in tables}


def main(data: Path, last_day: date, nights: int, days_apart: int, folder: Path) -> None:
    settings, source, home, new = Settings(), Home(folder / "source"), Home(folder / "home"), Home(folder / "new")
    load_raw_tables(data, source, settings)
    tables = {path.stem: pl.read_parquet(path) for path in source.raw.glob("*.parquet")}
    days = [last_day - timedelta(days_apart * back) for back in reversed(range(nights))]
    stopped, seconds = 0, 0.0
    for day in days:
        paths = export(tables, day, home.raw)
        started = time.process_time()
        changes = audit_input(home, paths, {}, settings, day).changes
        seconds = time.process_time() - started
        # The same night without --as-of, and as a home's first.
        changes += audit_input(home, paths, {}, settings, None).changes
        changes += audit_input(new, paths, {}, settings, day).changes
        if changes:
            stopped += 1
            print(day, changes)
        manifest = InputManifest(as_of=day, rows={}, supplied_columns=[], last_activity_at=None)
        write_text(home.raw / "snapshot.json", manifest.model_dump_json())
        keep_baseline(home)
    print(f"{stopped} of {nights} nights from {days[0]} to {last_day} were stopped. The last took {seconds:.2f} CPU s.")

    for log in (name for name in LOGS if len(tables[name])):
        found = []
        for stalled_days in STALLED_DAYS:
            since = last_day - timedelta(stalled_days)
            earlier = export(tables, since, home.raw)
            write_text(home.raw / "snapshot.json", manifest.model_copy(update={"as_of": since}).model_dump_json())
            keep_baseline(home)
            changes = audit_input(home, export(tables, last_day, new.raw) | {log: earlier[log]}, {}, settings, last_day)
            found.append(f"{stalled_days} days: {'stopped' if changes.changes else 'not seen'}")
        print(f"{log} stalled for", ", ".join(found))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), date.fromisoformat(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]), Path(scratch))
