"""The part of an input table that follows from the events of an export."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import duckdb

from learnloop.intake.exports.export import Export
from learnloop.intake.formats.source import LINE
from learnloop.intake.merging.parts import Account, Part, write
from learnloop.intake.merging.staff import offer_staff
from learnloop.settings.schema import SQL_TYPES, InputTable
from learnloop.util.database import literal, parquet
from learnloop.util.digests import digest

DERIVED_TABLES = ("sessions", "launches", "content", "enrolments")


def derive(
    db: duckdb.DuckDBPyConnection,
    table: InputTable,
    export: Export,
    events: Path,
    files: Sequence[Part],
    staff: frozenset[str],
    folder: Path,
) -> Part:
    """`events` is the export's merged table, and `files` are its parts, which lie in `folder`."""
    name, filled = export.table.name, [part for part in files if part.rows]
    names = ", ".join(literal(part.account.file) for part in filled)
    # Each export has a schema of its own, since their views have the same names.
    with closing(db.cursor()) as cursor:
        cursor.execute(f"create schema {name}; use {name}")
        offer_staff(cursor, staff)
        cursor.execute(f"""
            create view events as from {parquet(events)};
            create view file_events as
            select *, file_index::integer as file_number, [{names}][file_index::integer + 1] as file
            from {parquet(*(folder / str(part.rows) for part in filled))}""")
        cursor.execute(export.sql)
        given = cursor.sql(f"from derived_{table.name}").columns
        columns = [
            f"{column if column in given else 'null'}::{SQL_TYPES[kind]} as {column}"
            for column, kind in table.columns.items()
        ]
        columns.append("has_time" if table.is_activity else f"row_number() over () as {LINE}")
        rows, count = write(
            cursor, f"select {', '.join(columns)} from (from derived_{table.name} order by all)", folder
        )
    return Part(
        digest=digest([part.digest for part in files]),
        account=Account(file=f"from {name}", read_as="worked out from its events", read=count, loaded=count),
        rows=rows,
        origins={column: name for column in table.columns if column in given},
    )
