"""Rows that the last good run had, and that are gone."""

from dataclasses import dataclass
from datetime import date
from itertools import groupby

from learnloop.intake.audit.counting import UNDATED, DailyRows

CORRECTION_ROWS = 5
"""So many rows may always go, unless they were the whole table."""
FILE_ROWS = 20
"""So many rows that fill a stretch of days are a lost file, however small a share of the table they are."""


@dataclass(frozen=True)
class Loss:
    rows: int
    rows_before: int
    days: list[date]
    """Those that have fewer rows than they had, in order."""

    def describe(self, table: str) -> str:
        text = f"{table} has lost {self.rows:,} of the {self.rows_before:,} rows that the last good run had"
        if not (days := [day for day in self.days if day != UNDATED]):
            return text
        return f"{text}, dated {days[0]}" + (f" to {days[-1]}" if len(days) > 1 else "")


def find_loss(before: DailyRows, after: DailyRows, end: date, largest_share: float) -> Loss | None:
    """Compare the days before `end`. New days make up for nothing, but a row that has moved to another is not lost."""
    before = {day: rows for day, rows in before.items() if day < end}
    if not before:
        return None
    newest, total = max(before), sum(before.values())
    missing = {day: rows - after.get(day, 0) for day, rows in before.items() if rows > after.get(day, 0)}
    # The newest day may have been exported before it was over, so what it gains is new.
    moved = sum(max(rows - before.get(day, 0), 0) for day, rows in after.items() if day < newest)
    lost = sum(missing.values()) - moved

    is_empty = not after
    is_large = lost > max(CORRECTION_ROWS, largest_share * total)
    stretches = groupby(sorted(before), key=lambda day: after.get(day, 0) <= before[day] / 10)
    emptied = max((sum(missing[day] for day in days) for is_emptied, days in stretches if is_emptied), default=0)
    is_a_file = emptied >= FILE_ROWS and lost >= emptied / 2
    return Loss(lost, total, sorted(missing)) if is_empty or is_large or is_a_file else None
