"""Column names as people write them."""

import re
import unicodedata
from collections.abc import Collection, Sequence

HEADER_ROWS = 100
"""How far down a header may stand."""


def snake(name: str) -> str:
    """`Start Date (UTC)` and `startDateUTC` become `start_date_utc`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def plain(name: str) -> str:
    """What all spellings of a header share."""
    return snake(name).replace("_", "")


def header_fit(row: Sequence[str], expected: Collection[str]) -> tuple[int, int]:
    """How many cells are expected names, and how many could be names at all."""
    names = {plain(cell[:200]) for cell in row}
    return len(names.intersection(expected)), sum(name[:1].isalpha() for name in names)


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """The position of the header, below any title."""
    fits = [header_fit(row, expected) for row in rows[:HEADER_ROWS]]
    most = max(known for known, _ in fits)
    if most:
        return fits.index(max(fits))
    # With no name to go by, a title is a row that has few cells. An index column has no name, hence the margin.
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEADER_ROWS]]
    return next(at for at, width in enumerate(widths) if width >= max(max(widths) - 1, min(max(widths), 3)))
