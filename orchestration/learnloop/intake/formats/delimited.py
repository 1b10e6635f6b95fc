"""Reads CSV and its kin. Every value stays text, since a guessed type turns `007` into 7."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from io import StringIO
from itertools import islice

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from learnloop.intake.formats.source import (
    MAX_COLUMNS,
    Chunk,
    Source,
    empty_source,
    refuse_wide,
    text_bytes,
    usual_width,
)
from learnloop.intake.formats.text_files import BLOCK_BYTES, open_bytes, read_fields, scan_text
from learnloop.intake.headers import HEADER_ROWS, find_header, header_fit
from learnloop.intake.sources.discovery import File
from learnloop.settings.intake import Reading
from learnloop.util.errors import UserError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
TOO_MANY_FIELDS = "it has more fields than the header"
CUT_SHORT = "it is the last line and has too few fields"
MAX_LONE_FIELDS = 100_000
"""Rows with one field under a wider header. A few are notes and footers; this many are not a table."""
MAX_CELLS_PER_MB = 20_000_000
"""Short rows are filled up to the header's width, so a small file could ask for any amount of memory."""


def open_delimited(file: File, reading: Reading, expected: Collection[str]) -> Source:
    text = scan_text(file, reading.encoding)
    encoding = text.encoding
    with open_bytes(file) as stream:
        head = stream.read(BLOCK_BYTES).decode(encoding, "replace").lstrip("\ufeff")
    lines = list(islice(StringIO(head, newline=""), 2 * HEADER_ROWS))
    if not any(line.strip() for line in lines):
        return empty_source(file.name)
    separator = reading.separator or _separator(lines, expected)
    csv.field_size_limit(2 * BLOCK_BYTES)
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    refuse_wide(file.name, max(map(len, rows)))
    position = find_header(rows, expected)
    headers = [cell.strip() for cell in rows[position]]
    width = max(len(headers), usual_width(rows[position + 1 :]))
    if text.densest_lines * width > MAX_CELLS_PER_MB:
        raise UserError(
            f"{file.name} has {width:,} columns and {text.densest_lines:,} nearly empty lines within one MB, and the "
            f"limit is {MAX_CELLS_PER_MB:,} such cells."
        )
    while headers and not headers[-1]:
        headers.pop()

    def chunks() -> Iterator[Chunk]:
        extra_lines = 0
        for columns, records, flaws in _records(file, encoding, separator, width, len(headers), position + 1):
            breaks = _line_breaks(columns)
            numbers = records + extra_lines
            if breaks is not None:
                numbers += np.cumsum(breaks) - breaks
                extra_lines += int(breaks.sum())
                _refuse_open_quote(file, columns, np.flatnonzero(breaks), numbers, separator)
            for surplus in columns[len(headers) :]:
                is_filled = pc.match_substring_regex(surplus, r"\S").fill_null(False)
                flaws = pc.if_else(is_filled, TOO_MANY_FIELDS, flaws)
            if (start := int(np.searchsorted(records, position + 2))) < len(records):
                kept = [_unquoted(column[start:]) for column in columns[: len(headers)]]
                yield Chunk(kept, numbers[start:], flaws[start:])

    separators = SEPARATORS.get(separator, repr(separator))
    read_as = f"{text.described} text with {separators} and the header in row {position + 1}"
    return Source(file.name, read_as, headers, [pa.string()] * len(headers), chunks, separator)


def _separator(lines: Sequence[str], expected: Collection[str]) -> str:
    # The header is the best sample, since values are full of commas and bars that separate nothing.
    fits = [header_fit(re.split(f"[{''.join(SEPARATORS)}]", line, maxsplit=MAX_COLUMNS), expected) for line in lines]
    sample = (lines[fits.index(max(fits))] if max(fits)[0] else "".join(lines))[:20_000]
    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=list(SEPARATORS))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _records(
    file: File, encoding: str, separator: str, width: int, named: int, header: int
) -> Iterator[tuple[Sequence[pa.Array], np.ndarray, pa.Array]]:
    """Columns, record numbers and flaws, with rows of another width fitted in at their places."""
    uneven: deque[tuple[int, str]] = deque()
    short_rows, lone_fields = 0, 0

    def hold(row: pa.csv.InvalidRow) -> str:
        nonlocal short_rows, lone_fields
        _, count, number, text = row
        lone_fields += count == 1 < named
        if lone_fields > MAX_LONE_FIELDS:
            return "error"
        if count < named and number > header and not text.isspace():
            short_rows += 1
        uneven.append((number, text))
        return "skip"

    def batches() -> Iterator[pa.RecordBatch]:
        dialect = {"delimiter": separator, "newlines_in_values": True, "invalid_row_handler": hold}
        try:
            yield from read_fields(file, encoding, width, **dialect)
        except UserError:
            if lone_fields <= MAX_LONE_FIELDS:
                raise
            raise UserError(
                f"{file.name} has more than {MAX_LONE_FIELDS:,} rows with one field where its header has {named}, "
                "which is the limit; it may mix two separators."
            ) from None

    done = 0
    for batch in batches():
        held: list[tuple[int, str]] = []
        while uneven and uneven[0][0] <= done + len(batch) + len(held):
            held.append(uneven.popleft())
        count = len(batch) + len(held)
        records = np.arange(done + 1, done + count + 1)
        done += count
        columns, flaws = batch.columns, pa.nulls(len(batch), pa.string())
        if held:
            more, more_flaws = _fitted([text for _, text in held], separator, width)
            order = np.argsort(np.isin(records, [number for number, _ in held]), kind="stable").argsort()
            columns = [pa.concat_arrays(pair).take(order) for pair in zip(columns, more, strict=True)]
            flaws = pa.concat_arrays([flaws, pa.array(more_flaws, pa.string())]).take(order)
        yield columns, records, flaws
    if rows := [text for _, text in uneven]:
        columns, last_flaws = _fitted(rows, separator, width)
        last = _fields(rows[-1], separator)
        # Some programs leave out empty fields at the end of a row. A lone short last line is a footer or a cut.
        if short_rows == 1 and len(last) < named and "".join(last).strip():
            last_flaws[-1] = CUT_SHORT
        yield columns, np.arange(done + 1, done + len(rows) + 1), pa.array(last_flaws, pa.string())


def _fields(text: str, separator: str) -> list[str]:
    if '"' not in text:
        return text.split(separator)
    return next(csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), [])


def _fitted(texts: Sequence[str], separator: str, width: int) -> tuple[list[pa.Array], list[str | None]]:
    """Rows of other widths as `width` columns, and each row's flaw."""
    rows = pa.array((_fields(text, separator) for text in texts), pa.list_(pa.string()), size=len(texts))
    columns = [pc.list_slice(rows, at, at + 1, return_fixed_size_list=True).flatten() for at in range(width)]
    flaws: list[str | None] = [None] * len(texts)
    for row in np.flatnonzero(pc.list_value_length(rows).to_numpy() > width):
        if "".join(_fields(texts[row], separator)[width:]).strip():
            flaws[row] = TOO_MANY_FIELDS
    return columns, flaws


def _unquoted(column: pa.Array) -> pa.Array:
    """Arrow takes a quote after a space for text."""
    if len(column) and b'"' in text_bytes(column)[1].tobytes():
        is_quoted = pc.match_substring_regex(column, r'^ +".*" *$')
        inner = pc.replace_substring(pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1"), '""', '"')
        return pc.if_else(is_quoted, inner, column)
    return column


def _line_breaks(columns: Sequence[pa.Array]) -> np.ndarray | None:
    broken = [column for column in columns if len(column) and b"\n" in text_bytes(column)[1].tobytes()]
    counts = [pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in broken]
    return np.sum(counts, axis=0) if counts else None


def _refuse_open_quote(
    file: File, columns: Sequence[pa.Array], rows: np.ndarray, lines: np.ndarray, separator: str
) -> None:
    """A stray quote makes one value of the rows that follow it, and they would go uncounted."""
    for column in columns:
        for row, value in zip(rows, column.take(rows).to_pylist(), strict=True):
            if inner := (value or "").split("\n")[1:]:
                like_rows = sum(line.count(separator) == len(columns) - 1 for line in inner)
                if like_rows >= max(len(inner) / 2, 1 if inner[-1] == "" else 2):
                    raise UserError(f"Line {lines[row]} of {file.name} opens a quote that it does not close.")
