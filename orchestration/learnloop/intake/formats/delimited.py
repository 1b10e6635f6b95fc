"""Reads CSV and its kin. Every value stays text, since a guessed type turns `007` into 7."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from io import StringIO
from itertools import islice

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learnloop.intake.formats.source import (
    MAX_COLUMNS,
    Chunk,
    Source,
    empty_source,
    refuse_wide,
    text_bytes,
    usual_width,
)
from learnloop.intake.formats.text_files import BLOCK_BYTES, open_bytes, scan_text
from learnloop.intake.formats.uneven_rows import TOO_MANY_FIELDS, read_records
from learnloop.intake.headers import HEADER_ROWS, find_header, header_fit
from learnloop.intake.sources.discovery import File
from learnloop.settings.intake import Reading
from learnloop.util.errors import UserError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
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
        for columns, records, flaws in read_records(file, encoding, separator, width, len(headers), position + 1):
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
