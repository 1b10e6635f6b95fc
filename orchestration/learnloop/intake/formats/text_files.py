"""Bytes into fields of text, for the formats that have lines."""

import re
from collections.abc import Iterator
from typing import Any

import chardet
import pyarrow as pa
import pyarrow.csv

from learnloop.intake.sources.discovery import File
from learnloop.util.errors import UserError

MAX_LINE_BYTES = 1 << 20
# A line of the longest kind fits in a block even when decoding makes it three times as long.
BLOCK_BYTES = 4 * MAX_LINE_BYTES
# With more to choose from, a Western file with one accent in it is taken for Thai or Chinese.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def open_bytes(file: File) -> pa.NativeFile:
    return pa.input_stream(str(file.path), compression="gzip" if file.name.lower().endswith(".gz") else None)


def detect_encoding(file: File) -> str:
    with open_bytes(file) as stream:
        sample = block = stream.read(1 << 16)
        # Encodings differ only beyond ASCII, which may begin anywhere.
        while block and block.isascii():
            block = stream.read(1 << 16)
        if block is not sample and block:
            sample = block + stream.read(1 << 12)
    name = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    return "utf-8" if name.lower() in ("ascii", "utf-8-sig") else name.lower()


def too_long(file: File) -> UserError:
    return UserError(
        f"{file.name} has a line of more than {MAX_LINE_BYTES >> 20} MB, which is the limit, or a quote that is never "
        "closed."
    )


def read_fields(file: File, encoding: str, width: int, **dialect: Any) -> Iterator[pa.RecordBatch]:
    names = list(map(str, range(width)))
    types = dict.fromkeys(names, pa.string())
    try:
        with open_bytes(file) as stream:
            yield from pa.csv.open_csv(
                stream,
                # Threads would lose the row numbers.
                pa.csv.ReadOptions(column_names=names, encoding=encoding, block_size=BLOCK_BYTES, use_threads=False),
                pa.csv.ParseOptions(ignore_empty_lines=False, **dialect),
                pa.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
            )
    except (pa.ArrowInvalid, UnicodeError) as error:
        if "straddl" in str(error):
            raise too_long(file) from None
        # Arrow's own message may quote a row, which must not reach a log.
        row = re.search(r"Row #(\d+)", str(error))
        raise UserError(
            f"{file.name} is not {encoding} text{f' in row {row[1]}' if row else ''}: it is damaged, or it needs the "
            "setting intake.encoding."
        ) from None
