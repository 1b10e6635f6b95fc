"""What differs between PostgreSQL and MySQL: the catalogue, the types, and the SQL for months and checksums."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import pyarrow as pa

from learnloop.remote import mysql, postgres
from learnloop.remote.address import Address

INSTANT = pa.timestamp("us", "UTC")
# For a decimal that declares no size, or one larger than Arrow's and DuckDB's.
WIDEST_DECIMAL = (38, 12)


@dataclass(frozen=True)
class DbColumn:
    name: str
    stored: str
    """SQL for the value as it is stored."""
    sent: str
    """SQL for the value as it is fetched."""
    type: pa.DataType
    is_key: bool = False


@dataclass(frozen=True)
class DbTable:
    name: str
    """With its schema, unless a query finds it without."""
    sql: str
    columns: Sequence[DbColumn]
    """Those that the user may read."""


class Session(Protocol):
    def rows(self, query: str) -> list[tuple]: ...
    def batches(self, query: str) -> Iterator[pa.RecordBatch]: ...
    def close(self) -> None: ...


class Dialect(Protocol):
    """Making one opens a read-only transaction, in which every query sees the same moment."""

    title: str
    session: Session

    def tables(self) -> list[DbTable]: ...

    def bucket(self, column: DbColumn, bounds: Sequence[datetime]) -> str:
        """SQL for how many of the ascending bounds a time has reached. An empty time has reached none."""

    def checksum(self, values: Sequence[str]) -> str:
        """SQL for a sum over the rows that changes with any of these values."""

    def hashed(self, columns: Sequence[DbColumn]) -> str:
        """SQL for a text that tells a row's values from any others, without revealing them."""


class PostgresDialect:
    title = "PostgreSQL"
    TYPES = {
        **dict.fromkeys(["int2", "int4", "int8"], pa.int64()),
        **dict.fromkeys(["text", "varchar"], pa.string()),
        "bool": pa.bool_(),
        "float8": pa.float64(),
        "interval": pa.month_day_nano_interval(),
        "date": pa.date32(),
        "timestamp": pa.timestamp("us"),
        "timestamptz": INSTANT,
    }
    # What learnloop has published is no input.
    CATALOGUE = """
        select n.nspname::text, c.relname::text, pg_table_is_visible(c.oid), a.attname::text,
            coalesce(base.typname, t.typname)::text, greatest(a.atttypmod, t.typtypmod),
            coalesce(a.attnum = any(k.conkey), false)
        from pg_class c
        join pg_namespace n on n.oid = c.relnamespace
        left join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
            and has_column_privilege(c.oid, a.attnum, 'select')
        left join pg_type t on t.oid = a.atttypid
        left join pg_type base on base.oid = t.typbasetype
        left join pg_constraint k on k.conrelid = c.oid and k.contype = 'p'
        where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
            and n.nspname !~ '^(pg_|information_schema$)'
            and not (n.oid in (select relnamespace from pg_class where relname = 'published_outputs')
                and c.oid in (select attrelid from pg_attribute where attname = 'as_of'))
        order by 1, 2, a.attnum"""

    def __init__(self, address: Address, timeout: float) -> None:
        session = postgres.Postgres(address, timeout, "cannot be read")
        self.session: Session = session
        try:
            session.execute(
                "begin isolation level repeatable read read only",
                "set local timezone = 'UTC'",
                # The transaction rests while the rows are parsed.
                "set local idle_in_transaction_session_timeout = 0",
                "set local jit = off",
                # Otherwise a scan may start in the middle of a table, and number its rows differently each time.
                "set local synchronize_seqscans = off",
            )
        except BaseException:
            session.close()
            raise

    def tables(self) -> list[DbTable]:
        found: dict[tuple[str, str], list[DbColumn]] = defaultdict(list)
        for schema, table, is_visible, name, *kind in self.session.rows(self.CATALOGUE):
            columns = found[table if is_visible else f"{schema}.{table}", postgres.quoted(schema, table)]
            columns += [self._column(name, *kind)] if name else []
        return [DbTable(name, sql, columns) for (name, sql), columns in found.items()]

    def bucket(self, column: DbColumn, bounds: Sequence[datetime]) -> str:
        if pa.types.is_integer(column.type):
            value, listed = f"{column.stored}::bigint", ",".join(str(int(bound.timestamp())) for bound in bounds)
            return f"coalesce(width_bucket({value}, '{{{listed}}}'::bigint[]), 0)"
        kind = next(name for name, kind in self.TYPES.items() if kind == column.type)
        listed = ",".join(bound.isoformat() for bound in bounds)
        return f"coalesce(width_bucket({column.stored}::{kind}, '{{{listed}}}'::{kind}[]), 0)"

    def checksum(self, values: Sequence[str]) -> str:
        # A record's hash is linear in its fields' hashes, so without the second, two rows could swap values unseen.
        return f"sum(hashint4(hash_record(row({', '.join(values)}))))"

    def hashed(self, columns: Sequence[DbColumn]) -> str:
        values = ", ".join(column.stored for column in columns)
        return f"'#' || encode(sha256(convert_to(row({values})::text, 'UTF8')), 'base64')"

    def _column(self, name: str, kind: str, modifier: int, is_key: bool) -> DbColumn:
        stored = sent = postgres.quoted(name)
        arrow = self.TYPES.get(kind)
        if kind in ("date", "timestamp", "timestamptz"):
            sent = f"case when isfinite({stored}) then {stored} end"
        elif kind == "float4":
            # Widening the bits would make 9.99 into 9.98999977.
            sent, arrow = f"{stored}::text::float8", pa.float64()
        elif kind in ("numeric", "money"):
            precision, scale = divmod(modifier - 4, 1 << 16)
            arrow = _decimal(precision, scale)
            stored = f"{stored}::numeric"
            sent = f"round(nullif({stored}, 'NaN'), {arrow.scale})::text"
        elif arrow is None:
            stored = sent = f"{stored}::text"
        return DbColumn(name, stored, sent, arrow or pa.string(), is_key)


class MySQLDialect:
    title = "MySQL"
    TYPES = {
        **dict.fromkeys(["tinyint", "smallint", "mediumint", "int", "bigint", "bit", "year"], pa.int64()),
        **dict.fromkeys(["float", "double"], pa.float64()),
        "date": pa.date32(),
        "datetime": pa.timestamp("us"),
        "timestamp": INSTANT,
    }
    CATALOGUE = """
        select table_schema, table_name, column_name, data_type, column_type,
            numeric_precision, numeric_scale, column_key
        from information_schema.columns
        where table_schema = database() and privileges like '%select%'
        order by 1, 2, ordinal_position"""

    def __init__(self, address: Address, timeout: float) -> None:
        session = mysql.MySQL(address, timeout)
        self.session: Session = session
        try:
            session.execute(
                "set time_zone = '+00:00', wait_timeout = 86400, net_write_timeout = 3600",
                "set session transaction isolation level repeatable read",
                "start transaction with consistent snapshot, read only",
            )
        except BaseException:
            session.close()
            raise

    def tables(self) -> list[DbTable]:
        found: dict[tuple[str, str], list[DbColumn]] = defaultdict(list)
        for row in self.session.rows(self.CATALOGUE):
            # MySQL 8 sends parts of its catalogue as bytes.
            schema, table, *column = (each.decode() if isinstance(each, bytes) else each for each in row)
            found[table, mysql.quoted(schema, table)].append(self._column(*column))
        return [DbTable(name, sql, columns) for (name, sql), columns in found.items()]

    def bucket(self, column: DbColumn, bounds: Sequence[datetime]) -> str:
        seconds = column.stored
        if not pa.types.is_integer(column.type):
            seconds = f"to_seconds({column.stored}) - to_seconds('1970-01-01')"
        listed = ", ".join(str(int(bound.timestamp())) for bound in bounds)
        return f"greatest(interval({seconds}, {listed}), 0)"

    def checksum(self, values: Sequence[str]) -> str:
        # A CRC is linear too, but not that of its decimal digits.
        return f"sum(crc32(crc32({self._joined(values)})))"

    def hashed(self, columns: Sequence[DbColumn]) -> str:
        return f"concat('#', sha2({self._joined([column.stored for column in columns])}, 256))"

    def _joined(self, values: Sequence[str]) -> str:
        # As bytes, since columns of different collations cannot be joined.
        return f"concat_ws(',', {', '.join(f'cast(quote({value}) as binary)' for value in values)})"

    def _column(self, name: str, kind: str, declared: str, precision: str, scale: str, key: str) -> DbColumn:
        stored = sent = mysql.quoted(name)
        arrow = self.TYPES.get(kind, pa.string())
        if kind in ("date", "datetime", "timestamp"):
            # 0000-00-00 stands for no date.
            written = f"concat({stored}, 'Z')" if kind == "timestamp" else stored
            sent = f"if(to_days({stored}) is null, null, {written})"
        elif kind == "decimal":
            arrow = _decimal(int(precision), int(scale))
            sent = f"round({stored}, {arrow.scale})"
        elif kind == "bigint" and "unsigned" in declared:
            arrow = pa.uint64()
        elif kind == "bit":
            sent = f"{stored} + 0"
        elif declared == "binary(16)":
            sent = f"lower(hex({stored}))"
        elif arrow == pa.string():
            sent = f"convert({stored} using utf8mb4)"
        return DbColumn(name, stored, sent, arrow, key == "PRI")


def _decimal(precision: int, scale: int) -> pa.Decimal128Type:
    return pa.decimal128(precision, scale) if 0 <= scale <= precision <= 38 else pa.decimal128(*WIDEST_DECIMAL)
