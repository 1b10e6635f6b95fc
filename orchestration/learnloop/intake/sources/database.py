"""DATA in a database. A table counts as a file, and a log as a file per month, fetched only when it has changed."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from learnloop.intake.headers import plain
from learnloop.intake.sources.dialects import DbColumn, DbTable, Dialect, MySQLDialect, PostgresDialect
from learnloop.intake.sources.discovery import FORMATS, Data, File, Purpose, RemoteFile
from learnloop.intake.sources.used_columns import time_column, used_columns
from learnloop.remote.address import Address
from learnloop.util.digests import digest
from learnloop.util.errors import UserError

MONTHS = [datetime(year, month, 1, tzinfo=UTC) for year in range(2000, 2050) for month in range(1, 13)]


@dataclass(frozen=True, eq=False)
class Query:
    """What is read of one table."""

    table: DbTable
    columns: Sequence[DbColumn]
    month: str | None = None
    """SQL for how many of MONTHS a row has reached, where the table is read by month."""


class Rows(RemoteFile):
    """The rows of a query, or of one of its months, as an Arrow file."""

    def __init__(
        self, data: "DatabaseData", name: str, query: Query, month: int = 0, count: int = 0, checksum: object = None
    ) -> None:
        columns = [(column.name, column.sent, str(column.type)) for column in query.columns]
        super().__init__(data, data.scratch / f"{uuid4().hex}.arrow", name, (columns, count, checksum))
        self.query, self.month, self.count = query, month, count

    @property
    def format(self) -> str:
        return "table"

    def digest(self) -> str:
        """The order in which a server sends rows may change, and means nothing."""
        return digest(self.version)


class DatabaseData(Data):
    def __init__(self, address: Address, scratch: Path, timeout: float) -> None:
        super().__init__(str(address))
        self.scratch = scratch
        self._part_counts: dict[Query, int] = {}
        dialect = PostgresDialect if address.kind == "postgresql" else MySQLDialect
        self._dialect: Dialect = dialect(address, timeout)

    @cached_property
    def _tables(self) -> dict[str, DbTable]:
        return {table.name: table for table in self._dialect.tables()}

    def list_folder(self, folder: str) -> list[File]:
        """Each table with its headers, and no rows."""
        return [Rows(self, name, Query(table, table.columns)) for name, table in self._tables.items()]

    def subject(self, name: str) -> str:
        return name.rpartition(".")[2]

    def named(self, table: str) -> list[File]:
        return [entry for entry in self.entries() if "." not in entry.name and plain(entry.name) == plain(table)]

    def matching(self, patterns: str | list[str], setting: str) -> list[File]:
        """A mapping that was written for exports fits the tables that they came from."""
        listed = [patterns] if isinstance(patterns, str) else patterns
        bare = [next((name[: -len(end)] for end in FORMATS if name.endswith(end)), name) for name in listed]
        found = [entry for pattern in bare for entry in self.match("", [pattern.removesuffix("/")])]
        if listed and not found:
            raise UserError(f"No table in {self.root} matches {' or '.join(listed)}, which {setting} names.")
        return [entry for entry in self.entries() if entry in found]

    def for_reading(self, files: list[File], purpose: Purpose) -> list[File]:
        return [part for file in files for part in self._parts(self._query(file.name, purpose, len(files) > 1))]

    def signs(self, files: list[File], purpose: Purpose, today: datetime) -> list[object]:
        """Counts alone, since a live database is edited all day. Today's rows reach no run until tomorrow."""
        counts: list[object] = []
        for table in (self._tables[file.name] for file in files):
            time = time_column(table, purpose)
            condition = f"{self._dialect.bucket(time, [today, today + timedelta(2)])} <> 1" if time else "true"
            counts += [table.name, self._dialect.session.rows(f"select count(*) from {table.sql} where {condition}")]
        return counts

    def fetch(self, files: Sequence[RemoteFile]) -> None:
        wanted: dict[Query, list[Rows]] = defaultdict(list)
        for file in files:
            assert isinstance(file, Rows)
            wanted[file.query].append(file)
        for query, parts in wanted.items():
            self._fetch(query, parts)

    def close(self) -> None:
        self._dialect.session.close()

    def _query(self, name: str, purpose: Purpose, has_siblings: bool) -> Query:
        table = self._tables[name]
        if not table.columns:
            raise UserError(f"{self.root} may not read the table {name}, so grant it SELECT.")
        columns = used_columns(table, purpose, self._dialect.title)
        rest = [column for column in table.columns if column not in columns]
        # Two payments may differ in an unused column alone, and both count. A hash tells them apart.
        is_compared = has_siblings or not (purpose.is_input or purpose.table.is_activity or len(purpose.table.key) == 1)
        if rest and is_compared:
            hashed = self._dialect.hashed(rest)
            columns.append(DbColumn("(the other columns)", hashed, hashed, pa.string()))
        time = time_column(table, purpose) if purpose.table.is_activity else None
        return Query(table, columns, self._dialect.bucket(time, MONTHS) if time else None)

    def _parts(self, query: Query) -> list[Rows]:
        """The server counts and sums every month, so a late, changed or deleted row is found however old it is."""
        name, checksum = query.table.name, self._dialect.checksum([column.stored for column in query.columns])
        sums = f"select {query.month or 0}, count(*), {checksum} from {query.table.sql} group by 1 order by 1"
        parts = []
        for month, count, total in self._dialect.session.rows(sums):
            label = f"{name}/{_month_name(int(month))}" if query.month else name
            parts.append(Rows(self, label, query, int(month), int(count), total))
        self._part_counts[query] = len(parts)
        return parts or [Rows(self, name, query)]

    def _fetch(self, query: Query, parts: Sequence[Rows]) -> None:
        """One statement for all the months, so that a table with no index on its time is scanned once."""
        schema = pa.schema([(column.name, column.type) for column in query.columns], {"server": self._dialect.title})
        values = [f"{column.sent} as c{at}" for at, column in enumerate(query.columns)]
        sql = f"select {', '.join(values)}, {query.month or 0} as bucket from {query.table.sql} as t"
        keys = [f"t.{column.stored}" for column in query.table.columns if column.is_key]
        if query.month and len(parts) < self._part_counts[query]:
            sql = f"select * from ({sql}) as t where bucket in ({', '.join(str(part.month) for part in parts)})"
        elif not query.month and keys:
            # Of two rows for one learner the last one counts, which must not depend on where the server keeps them.
            sql += f" order by {', '.join(keys)}"

        with ExitStack() as stack:
            writers = {part.month: stack.enter_context(pa.ipc.new_stream(str(part.copy), schema)) for part in parts}
            for batch in self._dialect.session.batches(sql) if any(part.count for part in parts) else ():
                rows, months = self._typed(query, batch, schema), batch.columns[-1].cast(pa.int32())
                for month in pc.unique(months).to_pylist():
                    writers[month].write_batch(rows.filter(pc.equal(months, month)))

    def _typed(self, query: Query, batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
        columns = []
        for values, field in zip(batch.columns, schema, strict=False):
            try:
                columns.append(values.cast(field.type))
            except pa.ArrowInvalid:
                raise UserError(f"{query.table.name}.{field.name} has a value that is no {field.type}.") from None
        return pa.record_batch(columns, schema=schema)


def _month_name(reached: int) -> str:
    return f"{MONTHS[reached - 1]:%Y-%m}" if reached else "0000-00"
