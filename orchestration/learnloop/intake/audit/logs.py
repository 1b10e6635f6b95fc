"""Warnings about the activity logs."""

from datetime import UTC, datetime, time, timedelta
from statistics import median
from zoneinfo import ZoneInfo

import polars as pl

from learnloop.home import Home
from learnloop.home.manifest import InputManifest
from learnloop.settings import Settings
from learnloop.settings.schema import TABLES
from learnloop.util.frames import scan

# Below this many rows a day, chance alone makes large jumps.
LEAST_ROWS = 50


def log_warnings(home: Home, log: str, manifest: InputManifest, settings: Settings) -> dict[str, list[str]]:
    """What the checks `is_fresh` and `is_steady` find in the sessions or the launches."""
    found: dict[str, list[str]] = {"is_fresh": [], "is_steady": []}
    if not manifest.rows[log]:
        return found
    moment = pl.col(str(TABLES[log].happened_at))

    def midnight(days_back: int) -> datetime:
        local = datetime.combine(manifest.as_of - timedelta(days_back), time(), ZoneInfo(settings.timezone))
        return local.astimezone(UTC).replace(tzinfo=None)

    days = [moment.is_between(midnight(back + 1), midnight(back), "left").sum() for back in range(0, 29, 7)]
    newest, last_day, *earlier = (
        scan(home.raw / f"{log}.parquet")
        .filter(moment < midnight(0))
        .select(moment.max(), *(rows.alias(str(week)) for week, rows in enumerate(days)))
        .collect()
        .row(0)
    )
    age = datetime.now(UTC) - newest.replace(tzinfo=UTC)
    if age.days > settings.operations.stale_after_days:
        found["is_fresh"].append(f"The newest row of {log} is {age.days} days old.")
    usual = median(earlier)
    if max(usual, last_day) >= max(LEAST_ROWS, settings.operations.volume_ratio * min(usual, last_day)):
        day = manifest.as_of - timedelta(1)
        found["is_steady"].append(f"{log} has {last_day:,} rows on {day}, where that weekday usually has {usual:,.0f}.")
    return found
