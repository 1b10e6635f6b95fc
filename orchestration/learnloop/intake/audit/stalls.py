"""A table that has stopped receiving rows, told from its own rhythm.

A quiet season leaves a trickle on many days. A stalled export leaves nothing, or a few stray rows.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from learnloop.intake.audit.counting import DailyRows

LEAST_USUAL_ROWS = 20
"""Chance alone can empty a stretch that usually has fewer."""
STRAY_SHARE = 0.02
MOST_STRAY_DAYS = 10
LONGEST_WINDOW = 35
"""Long enough to hold a billing run that comes once a month."""
YEAR = 364


@dataclass(frozen=True)
class Stall:
    since: date
    """The first day without rows."""
    days: int
    stray_rows: int
    usual_rows: int
    """The fewest that any `usual_days` had in the weeks before."""
    usual_days: int

    def describe(self, table: str) -> str:
        rows = {0: "no rows", 1: "1 row"}.get(self.stray_rows, f"{self.stray_rows:,} rows")
        return (
            f"{table} has stalled, with {rows} in the {self.days} days from {self.since}, "
            f"where any {self.usual_days} days of the weeks before had {self.usual_rows:,} or more"
        )


def find_stall(rows: DailyRows, end: date, least_days: int) -> Stall | None:
    """The silence with which the days before `end` finish, if it is unlike the table."""
    active = sorted(day for day in rows if day < end)
    for stray_days in reversed(range(min(MOST_STRAY_DAYS + 1, len(active)))):
        since = active[-1 - stray_days] + timedelta(1)
        days = (end - since).days
        if days - stray_days < least_days or stray_days > days / 3:
            continue
        window = min(days, LONGEST_WINDOW)
        earlier = _series(rows, since, min(max(28, 3 * window), (since - active[0]).days))
        if len(earlier) < max(14, window):
            continue
        windows = sliding_window_view(earlier, window)
        usual = int(windows.sum(axis=1).min())
        # A weekend and a public holiday are one missed day, to a table that rests at weekends.
        has_missed_days = days >= 14 or np.count_nonzero(windows, axis=1).min() >= least_days
        strays = sum(rows[day] for day in active[len(active) - stray_days :])
        is_silent = usual >= LEAST_USUAL_ROWS and strays <= max(1, STRAY_SHARE * usual)
        if is_silent and has_missed_days and not _was_quiet_last_year(rows, since, days):
            return Stall(since, days, strays, usual, window)
    return None


def _was_quiet_last_year(rows: DailyRows, since: date, days: int) -> bool:
    """Whether a year earlier, give or take a week, as many days had under a tenth of the usual rows."""
    if days >= YEAR - 7 or (since - min(rows)).days < YEAR:
        return False
    start = since - timedelta(YEAR + 7)
    season = _series(rows, start + timedelta(days + 14), days + 14)
    return bool(sliding_window_view(season, days).mean(axis=1).min() < _series(rows, start, 28).mean() / 10)


def _series(rows: DailyRows, end: date, days: int) -> np.ndarray:
    """The rows of each of the `days` before `end`."""
    return np.array([rows.get(end - timedelta(back), 0) for back in range(days, 0, -1)])
