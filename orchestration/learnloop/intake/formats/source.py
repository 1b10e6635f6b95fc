"""What every format is read into: batches of rows that know their line."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learnloop.util.errors import UserError

LINE = "__line"
FLAW = "__flaw"
"""Why the row could not be split into its columns, if so."""
MAX_COLUMNS = 2000
BATCH_ROWS = 122_880
BLANKS = " \t\r\n\0\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{IDEOGRAPHIC SPACE}\ufeff"


@dataclass(frozen=True)
class Chunk:
    columns: Sequence[pa.Array]
    lines: np.ndarray
    flaws: pa.Array | None = None


@dataclass(frozen=True)
class Source:
    name: str
    read_as: str
    headers: Sequence[str]
    types: Sequence[pa.DataType]
    chunks: Callable[[], Iterator[Chunk]]
    separator: str | None = None

    def __post_init__(self) -> None:
        refuse_wide(self.name, len(self.headers))

    def schema(self, names: Sequence[tuple[str, int]]) -> pa.Schema:
        fields = [(name, self.types[at]) for name, at in names]
        return pa.schema([*fields, (LINE, pa.int64()), (FLAW, pa.string())])

    def batches(self, names: Sequence[tuple[str, int]]) -> Iterator[pa.RecordBatch]:
        """The columns at these positions under these names, with text trimmed and without empty rows."""
        schema = self.schema(names)
        for chunk in self.chunks():
            columns = [_trimmed(column) for column in chunk.columns]
            flaws = pa.nulls(len(chunk.lines), pa.string()) if chunk.flaws is None else chunk.flaws
            batch = pa.record_batch([*(columns[at] for _, at in names), pa.array(chunk.lines), flaws], schema=schema)
            if all(column.null_count for column in columns):
                is_filled = flaws.is_valid()
                for column in columns:
                    is_filled = pc.or_(is_filled, column.is_valid())
                batch = batch.filter(is_filled)
            yield batch


def typed_source(name: str, read_as: str, schema: pa.Schema, batches: Callable[[], Iterator[pa.RecordBatch]]) -> Source:
    """Rows that have types already. Their lines are their numbers, from 1."""

    def simple(kind: pa.DataType) -> pa.DataType:
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return pa.string() if kind in (pa.large_string(), pa.string_view(), pa.null()) else kind

    types = [simple(kind) for kind in schema.types]

    def chunks() -> Iterator[Chunk]:
        line = 1
        for batch in batches():
            columns = [column.cast(kind) for column, kind in zip(batch.columns, types, strict=True)]
            yield Chunk(columns, np.arange(line, line + len(batch)))
            line += len(batch)

    return Source(name, read_as, schema.names, types, chunks)


def empty_source(name: str) -> Source:
    return Source(name, "an empty file", [], [], lambda: iter(()))


def refuse_wide(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def text_columns(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    return [pa.array([row[at] if at < len(row) else None for row in rows], pa.string()) for at in range(width)]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    return max(Counter(map(len, rows)).most_common(1), default=(0, 0))[0]


def text_bytes(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes of a text column. As signed bytes, every blank and non-ASCII character is at most 32."""
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset)
    return bounds - bounds[0], np.frombuffer(data or b"", np.int8)[bounds[0] : bounds[-1]]


def _trimmed(column: pa.Array) -> pa.Array:
    if column.type != pa.string() or column.null_count == len(column):
        return column
    bounds, data = text_bytes(column)
    # Trimming copies, and most columns need none.
    if data.min(initial=127) <= 32 and min(data.take(ends, mode="clip").min() for ends in (bounds, bounds - 1)) <= 32:
        column = pc.utf8_trim(column, BLANKS)
        bounds, _ = text_bytes(column)
    if np.count_nonzero(bounds[1:] == bounds[:-1]) != column.null_count:
        return pc.if_else(pc.equal(column, ""), None, column)
    return column
