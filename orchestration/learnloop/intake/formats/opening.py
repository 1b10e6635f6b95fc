"""Opens a file of any format as a `Source`."""

import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from learnloop.intake.formats.delimited import open_delimited
from learnloop.intake.formats.json_lines import open_json_lines
from learnloop.intake.formats.source import BATCH_ROWS, Source, typed_source
from learnloop.intake.formats.workbooks import open_workbook
from learnloop.intake.sources.discovery import File
from learnloop.settings.intake import TableMapping
from learnloop.util.errors import UserError


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, zipfile.BadZipFile, CalamineError) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise UserError(f"{name} cannot be read: {cause.rstrip('.')}.", f"{name} cannot be read.") from None


def open_file(
    file: File, table: str, mapping: TableMapping, expected: Collection[str], db: duckdb.DuckDBPyConnection
) -> Source:
    """`expected` holds plain names by which to know the header."""
    if file.format == "parquet":
        schema = pq.read_schema(file.path)
        return typed_source(file.name, "Parquet", schema, lambda: pq.ParquetFile(file.path).iter_batches(BATCH_ROWS))
    if file.format == "table":
        schema = pa.ipc.open_stream(str(file.path)).schema
        read_as = f"a {schema.metadata[b'server'].decode()} table"
        return typed_source(file.name, read_as, schema, lambda: iter(pa.ipc.open_stream(pa.OSFile(str(file.path)))))
    if file.format == "workbook":
        return open_workbook(file, table, mapping.sheet, expected)
    if file.format == "json":
        return open_json_lines(file, mapping, expected, db)
    return open_delimited(file, mapping, expected)
