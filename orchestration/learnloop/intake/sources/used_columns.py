"""Which columns of a database's table a mapping needs, told from their names and types alone."""

import re

import pyarrow as pa

from learnloop.intake.formats.source import typed_source
from learnloop.intake.headers import plain
from learnloop.intake.sources.dialects import DbColumn, DbTable
from learnloop.intake.sources.discovery import Purpose
from learnloop.intake.values.columns import choose_columns, mentioned

# SQL that takes columns without naming them.
EVERY_COLUMN = re.compile(r"(select|distinct|[,.])\s*\*|columns\s*\(|natural\s|(^|\()\s*from\s", re.IGNORECASE)


def used_columns(table: DbTable, purpose: Purpose, server: str) -> list[DbColumn]:
    mapping = purpose.mapping
    words = mentioned(mapping)
    used = {column.name for column in table.columns if plain(column.name) in words}
    if purpose.is_input:
        sql = [mapping.query, mapping.filter, *mapping.columns.values(), *(mapping.measures or {}).values()]
        if not used or any(EVERY_COLUMN.search(text) for text in sql if text):
            return list(table.columns)
    else:
        # One made-up row lets the rules for files choose. A number that is no key may be a measure.
        row = pa.record_batch({column.name: _stand_in(column) for column in table.columns})
        source = typed_source(table.name, f"a {server} table", row.schema, lambda: iter([row]))
        chosen = choose_columns(source, purpose.table, mapping, purpose.attributes)
        used |= {source.headers[column.position] for column in chosen if column.position is not None}
    return [column for column in table.columns if column.name in used] or [table.columns[0]]


def time_column(table: DbTable, purpose: Purpose) -> DbColumn | None:
    """The date, timestamp or count of seconds that a row's time comes from, if there is one."""
    if purpose.is_input or not (name := purpose.table.happened_at):
        return None
    origin = purpose.mapping.columns.get(name, name)
    names = {plain(word) for word in [origin, *re.findall(r'"[^"]+"|\w+', origin)]}
    kinds = (pa.types.is_timestamp, pa.types.is_date, pa.types.is_integer)
    named = [column for column in table.columns if plain(column.name) in names]
    return next((column for fits in kinds for column in named if fits(column.type)), None)


def _stand_in(column: DbColumn) -> pa.Array:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    is_number = any(fits(column.type) for fits in kinds)
    return pa.array([0.5 if is_number and not column.is_key else None], pa.float64())
