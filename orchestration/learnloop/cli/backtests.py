"""Repeats a run over past days in a home of its own, which shares nothing with the real one but its erasures."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl

from learnloop import areas as declared
from learnloop.defs.run import run_pipeline
from learnloop.home import Home
from learnloop.home.erasures import read_erasures
from learnloop.home.status import Status
from learnloop.intake.load import load_raw_tables
from learnloop.intake.survey import write_manifest
from learnloop.remote.address import Location
from learnloop.util.errors import UserError
from learnloop.util.files import replacing
from learnloop.util.frames import scan

SCHEMA = pl.Schema(
    {"as_of": pl.Date, "step": pl.String, "state": pl.String, "reason": pl.String, "metric": pl.String}
    | {"winner": pl.String, "score": pl.Float64, "baseline": pl.String, "baseline_score": pl.Float64}
    | {"trained_as_of": pl.Date}
)


@dataclass(frozen=True)
class Backtest:
    folder: Path
    results: pl.DataFrame
    """One row per day and fit, and one for each other step that failed."""
    outcomes: pl.DataFrame | None
    """How each day's risks fared."""


def run_backtest(
    home: Home,
    data: Location,
    days: Sequence[date] = (),
    runs: int = 4,
    every: int = 28,
    areas: Sequence[str] = (),
    overrides: Sequence[str] = (),
    config: Path | None = None,
    say: Callable[[str], None] = lambda text: None,
) -> Backtest:
    """Run as of each of `days`, or else of `runs` days that lie `every` days apart, before the newest data."""
    settings = home.settings(overrides, config)
    own = Home(home.backtests / datetime.now(UTC).strftime("%Y-%m-%d_%H%M%S_%f"))
    own.remember(data, home.chosen_config(config or home.record().config))
    read_erasures(home).save(own)
    if home.dbt.exists():
        shutil.copytree(home.dbt, own.dbt)

    areas = areas or [name for name, area in declared.load_areas().items() if area.is_backtested]
    rows = []
    try:
        latest = write_manifest(own, settings, load_raw_tables(data, own, settings), None).as_of
        if days and max(days) > latest:
            raise UserError(f"The data ends before {max(days)}; the latest day to run as of is {latest}.")
        for day in sorted(set(days) or {latest - timedelta(every * (number + 1)) for number in range(runs)}):
            say(f"As of {day}")
            statuses = run_pipeline(own, day, areas, overrides, accept_input=True, publish=False)
            rows += [_row(day, status) for status in statuses if status.comparison or status.state == "failed"]
            if not any(status.name == "intake" and status.state == "failed" for status in statuses):
                shutil.copytree(own.outputs, own.root / "days" / str(day))
        if own.history.exists():
            say(f"Outcomes as of {latest}")
            statuses = run_pipeline(own, latest, ["operations"], overrides, accept_input=True, publish=False)
            rows += [_row(latest, status) for status in statuses if status.state == "failed"]
    finally:
        # These are as large as the logs, and can be made again.
        for name in ("raw", "baseline", "intake", "features", "versions", "mail"):
            shutil.rmtree(own.root / name, ignore_errors=True)

    results = pl.DataFrame(rows, SCHEMA)
    with replacing(own.root / "results.parquet") as draft:
        results.write_parquet(draft)
    outcomes = own.outputs / "risk_outcomes.parquet"
    return Backtest(own.root, results, scan(outcomes).collect() if outcomes.exists() else None)


def _row(day: date, status: Status) -> dict[str, object]:
    comparison = status.comparison.model_dump() if status.comparison and status.state == "ran" else {}
    return {
        **status.model_dump(include={"state", "reason", "trained_as_of"}),
        **comparison,
        "as_of": day,
        "step": status.name,
    }
