"""Splits delimited text into records, and fits rows with too few or too many fields into their places."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO, TextIOWrapper
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from learnloop.intake.formats.text_files import not_text, open_bytes, read_fields
from learnloop.intake.sources.discovery import File
from learnloop.util.errors import UserError

TOO_MANY_FIELDS = "it has more fields than the header"
CUT_SHORT = "it is the last line and has too few fields"
MOST_HELD = 5000
"""Arrow takes ten times as long to hand over an uneven row as Python takes to read it, so Python reads on from here."""
CELLS_PER_BATCH = 500_000
MAX_LONE_FIELDS = 100_000
"""Rows with one field under a wider header. A few are notes and footers; this many are not a table."""

Records = tuple[Sequence[pa.Array], np.ndarray, pa.Array]
"""Columns, record numbers and flaws."""


def read_records(file: File, encoding: str, separator: str, width: int, named: int, header: int) -> Iterator[Records]:
    """Every record as `width` columns. Record number `header` gives names to `named` of them."""
    uneven: deque[tuple[int, str]] = deque()
    uneven_rows, short_rows, done = 0, 0, 0

    def hold(row: pa.csv.InvalidRow) -> str:
        nonlocal uneven_rows, short_rows
        uneven_rows += 1
        if row.actual_columns < named and row.number > header and row.text.strip():
            short_rows += 1
        uneven.append((row.number, row.text))
        return "skip" if uneven_rows <= MOST_HELD else "error"

    def split(text: str) -> list[str]:
        return next(_rows(StringIO(text, newline=""), separator), [])

    dialect = {"delimiter": separator, "newlines_in_values": True, "invalid_row_handler": hold}
    try:
        for batch in read_fields(file, encoding, width, **dialect):
            held: list[tuple[int, str]] = []
            while uneven and uneven[0][0] <= done + len(batch) + len(held):
                held.append(uneven.popleft())
            count = len(batch) + len(held)
            records = np.arange(done + 1, done + count + 1)
            done += count
            columns, flaws = batch.columns, pa.nulls(len(batch), pa.string())
            if held:
                more, more_flaws = _fitted([_cut(split(text), width) for _, text in held], width)
                order = np.argsort(np.isin(records, [number for number, _ in held]), kind="stable").argsort()
                columns = [pa.concat_arrays(pair).take(order) for pair in zip(columns, more, strict=True)]
                flaws = pa.concat_arrays([flaws, more_flaws]).take(order)
            yield columns, records, flaws
    except UserError:
        if uneven_rows <= MOST_HELD:
            raise
        yield from _read_on(file, encoding, separator, width, named, done)
        return
    if rows := [_cut(split(text), width) for _, text in uneven]:
        columns, flaws = _fitted(rows, width)
        # Some programs leave out empty fields at the end of a row. A lone short last line is a footer or a cut.
        if short_rows == 1 and len(rows[-1]) < named and "".join(rows[-1]).strip():
            flaws = pa.concat_arrays([flaws[:-1], pa.array([CUT_SHORT])])
        yield columns, np.arange(done + 1, done + len(rows) + 1), flaws


def _read_on(file: File, encoding: str, separator: str, width: int, named: int, done: int) -> Iterator[Records]:
    """The records after the first `done`."""
    lone_fields = 0
    with TextIOWrapper(open_bytes(file), encoding, newline="") as text:
        rest = (_cut(row, width) for row in islice(_rows(text, separator), done, None))
        try:
            while rows := list(islice(rest, CELLS_PER_BATCH // width)):
                lone_fields += sum(len(row) == 1 for row in rows) if named > 1 else 0
                if lone_fields > MAX_LONE_FIELDS:
                    raise UserError(
                        f"{file.name} has more than {MAX_LONE_FIELDS:,} rows with one field where its header has "
                        f"{named}, which is the limit; it may mix two separators."
                    )
                columns, flaws = _fitted(rows, width)
                yield columns, np.arange(done + 1, done + len(rows) + 1), flaws
                done += len(rows)
        except UnicodeError:
            raise not_text(file, encoding) from None
        except csv.Error:
            raise UserError(f"{file.name} opens a quote that it does not close.") from None


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cut(row: list[str], width: int) -> list[str]:
    """Keeps a field beyond `width` only if there is text there."""
    if len(row) <= width:
        return row
    return row[: width + 1] if "".join(row[width:]).strip() else row[:width]


def _fitted(rows: Sequence[list[str]], width: int) -> tuple[list[pa.Array], pa.Array]:
    """The rows as `width` columns, and each one's flaw."""
    lists = pa.array(rows, pa.list_(pa.string()))
    columns = [pc.list_slice(lists, at, at + 1, return_fixed_size_list=True).flatten() for at in range(width)]
    return columns, pc.if_else(pc.greater(pc.list_value_length(lists), width), TOO_MANY_FIELDS, None)
