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
    text_columns,
    usual_width,
)
from learnloop.intake.formats.text_files import (
    BLOCK_BYTES,
    MAX_LINE_BYTES,
    detect_encoding,
    open_bytes,
    read_fields,
    too_long,
)
from learnloop.intake.headers import HEADER_ROWS, find_header, header_fit
from learnloop.intake.sources.discovery import File
from learnloop.settings.intake import Reading
from learnloop.util.errors import UserError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
TOO_MANY_FIELDS = "it has more fields than the header"
CUT_SHORT = "it is the last line and has too few fields"


def open_delimited(file: File, reading: Reading, expected: Collection[str]) -> Source:
    encoding = reading.encoding or detect_encoding(file)
    with open_bytes(file) as stream:
        head = stream.read(BLOCK_BYTES).decode(encoding, "replace").lstrip("\ufeff")
    lines = list(islice(StringIO(head, newline=""), 2 * HEADER_ROWS))
    if not any(line.strip() for line in lines):
        return empty_source(file.name)
    if max(map(len, lines)) > MAX_LINE_BYTES:
        raise too_long(file)
    separator = reading.separator or _separator(lines, expected)
    csv.field_size_limit(2 * BLOCK_BYTES)
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    position = find_header(rows, expected)
    refuse_wide(file.name, len(rows[position]))
    headers = [cell.strip() for cell in rows[position]]
    width = max(len(headers), usual_width(rows[position + 1 :]))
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

    read_as = f"{encoding} text with {SEPARATORS.get(separator, repr(separator))} and the header in row {position + 1}"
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
    uneven: deque[tuple[int, list[str]]] = deque()
    short_rows = 0

    def hold(row: pa.csv.InvalidRow) -> str:
        nonlocal short_rows
        fields = next(csv.reader(StringIO(row.text, newline=""), delimiter=separator, skipinitialspace=True), [])
        short_rows += row.number > header and len(fields) < named and bool(row.text.strip())
        uneven.append((row.number, fields))
        return "skip"

    def fitted(rows: list[list[str]]) -> tuple[list[pa.Array], list[str | None]]:
        return text_columns(rows, width), [TOO_MANY_FIELDS if "".join(row[width:]).strip() else None for row in rows]

    done = 0
    for batch in read_fields(
        file, encoding, width, delimiter=separator, newlines_in_values=True, invalid_row_handler=hold
    ):
        held: list[tuple[int, list[str]]] = []
        while uneven and uneven[0][0] <= done + len(batch) + len(held):
            held.append(uneven.popleft())
        count = len(batch) + len(held)
        records = np.arange(done + 1, done + count + 1)
        done += count
        columns, flaws = batch.columns, pa.nulls(len(batch), pa.string())
        if held:
            more, more_flaws = fitted([fields for _, fields in held])
            order = np.argsort(np.isin(records, [number for number, _ in held]), kind="stable").argsort()
            columns = [pa.concat_arrays(pair).take(order) for pair in zip(columns, more, strict=True)]
            flaws = pa.concat_arrays([flaws, pa.array(more_flaws, pa.string())]).take(order)
        yield columns, records, flaws
    if rows := [fields for _, fields in uneven]:
        columns, last_flaws = fitted(rows)
        # Some programs leave out empty fields at the end of a row. A lone short last line is a footer or a cut.
        if short_rows == 1 and len(rows[-1]) < named and "".join(rows[-1]).strip():
            last_flaws[-1] = CUT_SHORT
        yield columns, np.arange(done + 1, done + len(rows) + 1), pa.array(last_flaws, pa.string())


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
