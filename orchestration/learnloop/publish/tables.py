"""One output as a PostgreSQL table, which is never dropped, so that views on it and grants survive."""

import re
from functools import cached_property

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from learnloop.publish.column_types import for_copy, sql_type
from learnloop.publish.outputs import Output
from learnloop.remote.postgres import Postgres, quoted, text
from learnloop.util.frames import scan

BATCH_ROWS = 250_000
LARGE_ROWS = 500_000
"""Filling an index row by row takes three times as long as building it afterwards, which matters from here on."""


class PublishedTable:
    """The rows of a large one are in a part: a new table that is filled and indexed, and then inherits from it."""

    def __init__(self, db: Postgres, schema: str, output: Output) -> None:
        self._db, self._schema, self.output = db, schema, output
        self.sql = quoted(schema, output.name)
        self.rows = pq.read_metadata(output.path).num_rows
        self.new_part: str | None = None
        """As SQL, between `fill` and the commit."""
        self._key_index = f"{output.name[:50]}_key"

        columns = f"""select attname::text, format_type(atttypid, null) from pg_attribute
            where attrelid = to_regclass({text(self.sql)}) and attnum > 0 and not attisdropped"""
        self._present: dict[str, str] = dict(db.rows(columns))
        kinds = scan(output.path).collect_schema()
        self._types = {name: sql_type(kind, self._present.get(name)) for name, kind in kinds.items()}

    @property
    def exists(self) -> bool:
        return bool(self._present)

    def alterations(self) -> list[str]:
        """What lets the table hold the new rows beside the old. A column that has gone stays, and is empty."""
        if not self.exists:
            return []
        changes = []
        for name, kind in self._types.items():
            if name not in self._present:
                changes.append(f"add column {quoted(name)} {kind}")
            elif self._present[name] != kind:
                changes.append(f"alter column {quoted(name)} type {kind} using {quoted(name)}::text::{kind}")
        key, is_primary = self._present_key()
        if key and (key != list(self.output.grain) or (is_primary and self._has_empty_key)):
            changes.append(f"drop constraint if exists {quoted(self._key_index)}")
            changes += [f"alter column {quoted(name)} drop not null" for name in key]
            indexes = [self._key_index, *(f"{part}_key" for part in parts_of(self._db, self.sql))]
            drops = [f"drop index if exists {quoted(self._schema, name)}" for name in indexes]
            return [f"alter table {self.sql} {', '.join(changes)}", *drops]
        return [f"alter table {self.sql} {', '.join(changes)}"] if changes else []

    def fill(self) -> None:
        """Replace the rows. It takes no lock that a reader would wait for."""
        if self.exists:
            empty(self._db, self._schema, self.output.name)
            if self.output.grain and not self._present_key()[0]:
                self._db.execute(f"create unique index {quoted(self._key_index)} on {self.sql} ({self._key})")
        else:
            self._create()
        self._comment()
        if self.rows < LARGE_ROWS:
            self._copy_into(self.output.name)
            return
        number = max((int(part.rpartition("_")[2]) for part in parts_of(self._db, self.sql)), default=0) + 1
        part = f"{self.output.name[:44]}_part_{number}"
        self.new_part = quoted(self._schema, part)
        self._db.execute(f"create table {self.new_part} (like {self.sql} including constraints including defaults)")
        self._copy_into(part)
        # The team's own indexes too.
        indexes = f"""select relname::text, pg_get_indexdef(oid) from pg_class
            where oid in (select indexrelid from pg_index where indrelid = {text(self.sql)}::regclass)"""
        for name, definition in self._db.rows(indexes):
            unique = "unique" if definition.startswith("CREATE UNIQUE") else ""
            label = quoted(f"{part}_key") if name == self._key_index else ""
            method = definition.partition(" USING ")[2]
            self._db.execute(f"create {unique} index {label} on {self.new_part} using {method}")

    def attachment(self) -> list[str]:
        """The last part stays, for readers whose snapshot is older than the commit. Those before it can go."""
        spent = [f"drop table {quoted(self._schema, part)}" for part in parts_of(self._db, self.sql)[:-1]]
        return [*spent, f"alter table {self.new_part} inherit {self.sql}"]

    @property
    def _key(self) -> str:
        return ", ".join(map(quoted, self.output.grain))

    @cached_property
    def _has_empty_key(self) -> bool:
        is_empty = pl.any_horizontal(pl.col(*self.output.grain).is_null()).any()
        return bool(scan(self.output.path).select(is_empty).collect().item())

    def _present_key(self) -> tuple[list[str], bool]:
        """Its columns, and whether it is a primary key."""
        rows = self._db.rows(f"""
            select attname::text, indisprimary
            from pg_index, unnest(indkey) with ordinality as key(number, place), pg_attribute
            where indexrelid = to_regclass({text(quoted(self._schema, self._key_index))})
                and attrelid = indrelid and attnum = number
            order by place""")
        return [name for name, _ in rows], any(is_primary for _, is_primary in rows)

    def _create(self) -> None:
        lines = [f"{quoted(name)} {kind}" for name, kind in self._types.items()]
        if self.output.grain:
            kind = "unique" if self._has_empty_key else "primary key"
            lines.append(f"constraint {quoted(self._key_index)} {kind} ({self._key})")
        self._db.execute(f"create table {self.sql} ({', '.join(lines)})")
        if "learner_id" in self._types and list(self.output.grain[:1]) != ["learner_id"]:
            self._db.execute(f"create index on {self.sql} (learner_id)")

    def _comment(self) -> None:
        self._db.execute(f"comment on table {self.sql} is {text(self.output.description)}")
        for name in self._types.keys() & self.output.descriptions.keys():
            self._db.execute(f"comment on column {self.sql}.{quoted(name)} is {text(self.output.descriptions[name])}")

    def _copy_into(self, table: str) -> None:
        for batch in pq.ParquetFile(self.output.path).iter_batches(BATCH_ROWS):
            rows = pl.DataFrame(pa.table(batch))
            self._db.append(self._schema, table, for_copy(rows, self._types))


def parts_of(db: Postgres, table: str) -> list[str]:
    """The names of a table's parts, oldest first. Only the newest can have rows."""
    children = f"select inhrelid from pg_inherits where inhparent = {text(table)}::regclass"
    names = [name for (name,) in db.rows(f"select relname::text from pg_class where oid in ({children})")]
    numbers = {name: int(found[1]) for name in names if (found := re.search(r"_part_(\d+)$", name))}
    return sorted(numbers, key=numbers.__getitem__)


def empty(db: Postgres, schema: str, name: str) -> None:
    """Unlike TRUNCATE, this leaves the rows to every reader until the commit, and to older snapshots after it."""
    for table in [name, *parts_of(db, quoted(schema, name))[-1:]]:
        db.execute(f"delete from only {quoted(schema, table)}")
