"""Publishes to a schema of PostgreSQL, in one transaction."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from learnloop.home.erasures import Erasures
from learnloop.publish.outputs import CANNOT_PUBLISH, Owner, Release
from learnloop.publish.tables import PublishedTable, empty
from learnloop.remote.address import Address
from learnloop.remote.postgres import Postgres, Refused, quoted, text
from learnloop.settings.connections import ConnectionSettings
from learnloop.util.errors import UserError
from learnloop.util.learner_rows import ID_COLUMN, is_joined_ids

# Readers queue behind a request for an exclusive lock. It is withdrawn well before PostgreSQL, after a second, would
# look for a deadlock and perhaps end a reader's query.
LOCK_MILLISECONDS = 400
LOCK_ATTEMPTS = 10
TIMED_OUT = "57014"


class Entry(NamedTuple):
    """A row of `published_outputs`."""

    version: str
    """Empty for an output that is absent."""
    erasures: str
    owner: Owner


class PostgresDestination:
    def __init__(self, address: Address, settings: ConnectionSettings, owner: Owner, erasures: Erasures) -> None:
        self._db = Postgres(address, settings.timeout_seconds, CANNOT_PUBLISH)
        self._settings, self._owner, self._erasures = settings, owner, erasures
        self._schema = settings.publish_schema
        self._register = quoted(self._schema, "published_outputs")

    def erase(self) -> None:
        for name, entry in self._begin().items():
            if entry.erasures != self._erasures.digest:
                self._erase_from(name)
                self._note(name, erasures=text(self._erasures.digest))
        self._db.execute("commit")

    def publish(self, release: Release) -> None:
        entries, tables = self._plan(release)
        # These need exclusive locks, which must not be held while rows are copied. They change no reader's rows.
        if altered := {table.sql: changes for table in tables if (changes := table.alterations())}:
            if not self._lock(list(altered)):
                raise self._db.address.failure(
                    CANNOT_PUBLISH, f"an open transaction keeps {min(altered)} from changing"
                )
            self._db.execute(*(change for changes in altered.values() for change in changes), "commit")
            entries, tables = self._plan(release)

        self._create_register()
        for table in tables:
            table.fill()
            self._db.execute(
                f"insert into {self._register} (name) values ({text(table.output.name)}) on conflict do nothing"
            )
            facts = {"version": text(table.output.version), "erasures": text(self._erasures.digest)}
            self._note(table.output.name, row_count=str(table.rows), **facts)
        for name in entries.keys() - {output.name for output in release.outputs}:
            if entries[name].version and self._exists(name):
                empty(self._db, self._schema, name)
            self._note(name, row_count="0", version="''")
        self._db.execute(f"""
            update {self._register} set as_of = {text(release.as_of)}, published_at = clock_timestamp(),
                owner_home = {text(self._owner.home)}, owner_data = {text(self._owner.data)}""")
        self._attach([table for table in tables if table.new_part])
        self._db.execute("commit")
        # The rows are published, and the server would gather statistics by itself in time.
        with suppress(UserError):
            self._db.execute(*(f"analyze {table.new_part or table.sql}" for table in tables))

    def close(self) -> None:
        self._db.close()

    def _begin(self) -> dict[str, Entry]:
        """Start a transaction, once no other is publishing to the schema, and read what is there."""
        milliseconds = int(1000 * self._settings.timeout_seconds)
        self._db.execute(
            "begin isolation level read committed",
            "set local client_min_messages = error",
            # If this machine is lost, the server must not keep its locks for ever.
            f"set local idle_in_transaction_session_timeout = {milliseconds}",
            f"set local statement_timeout = {2 * milliseconds}",
            f"select pg_advisory_xact_lock(hashtext({text(self._register)}))::text",
        )
        if not self._exists("published_outputs"):
            return {}
        rows = self._db.rows(f"select name, version, erasures, owner_home, owner_data from {self._register}")
        entries = {name: Entry(version, erasures, Owner(*owner)) for name, version, erasures, *owner in rows}
        for entry in () if self._settings.take_over else entries.values():
            self._owner.refuse_other(entry.owner, self._db.address)
        return entries

    def _plan(self, release: Release) -> tuple[dict[str, Entry], list[PublishedTable]]:
        """Begin, and find the tables that differ from their outputs."""
        entries, tables = self._begin(), []
        release.refuse_mix([name for name, entry in entries.items() if entry.version])
        for output in release.outputs:
            table, entry = PublishedTable(self._db, self._schema, output), entries.get(output.name)
            if table.exists and not entry:
                cause = f"{table.sql} is not learnloop's, so rename it or set connections.publish_schema"
                raise self._db.address.failure(CANNOT_PUBLISH, cause)
            if not (table.exists and entry and entry.version == output.version):
                tables.append(table)
        return entries, tables

    def _create_register(self) -> None:
        if self._exists("published_outputs"):
            return
        # IF NOT EXISTS would need the right to create schemas even where this one is there.
        if not self._db.rows(f"select 1 from pg_namespace where nspname = {text(self._schema)}"):
            self._db.execute(f"create schema {quoted(self._schema)}")
        self._db.execute(
            f"""create table {self._register} (
                name text primary key, as_of date, published_at timestamptz, row_count bigint,
                version text, erasures text, owner_home text, owner_data text)""",
            f"comment on table {self._register} is 'Each output that learnloop publishes here, and when it last did.'",
        )

    def _attach(self, tables: Sequence[PublishedTable]) -> None:
        """Without the lock, a query planned just before the commit would miss the new part and find the old empty."""
        if not tables:
            return
        statements = [statement for table in tables for statement in table.attachment()]
        if self._lock([table.sql for table in tables]):
            self._db.execute(*statements)
            return
        # A reader keeps a transaction open, so the rows go the slow way, which needs no such lock.
        for table in tables:
            self._db.execute(f"insert into {table.sql} select * from {table.new_part}", f"drop table {table.new_part}")
            table.new_part = None

    def _lock(self, tables: Sequence[str]) -> bool:
        """Take exclusive locks on all of them or none, without holding readers up for long."""
        [(usual,)] = self._db.rows("select current_setting('statement_timeout')")
        for _ in range(LOCK_ATTEMPTS):
            self._db.execute("savepoint locking", f"set local statement_timeout = {LOCK_MILLISECONDS}")
            try:
                self._db.execute(f"lock table {', '.join(f'only {table}' for table in tables)}")
                self._db.execute(f"set local statement_timeout = {text(usual)}")
            except Refused as refusal:
                if refusal.sqlstate != TIMED_OUT:
                    raise
                self._db.execute("rollback to locking")
                time.sleep(LOCK_MILLISECONDS / 1000)
            else:
                return True
        return False

    def _erase_from(self, name: str) -> None:
        """The home knows only the hashes of erased ids, so the ids that are there are fetched and compared."""
        table = quoted(self._schema, name)
        columns = self._db.rows(f"""
            select attname::text, format_type(atttypid, null) from pg_attribute
            where attrelid = to_regclass({text(table)}) and attname ~ {text(ID_COLUMN)} and not attisdropped""")
        for column, kind in columns:
            if is_joined_ids(column, is_text=kind == "text"):
                self._db.execute(f"delete from {table}")
                continue
            ids = f"{quoted(column)}::text[]" if kind.endswith("[]") else f"array[{quoted(column)}::text]"
            values = f"unnest({ids})" if kind.endswith("[]") else f"{quoted(column)}::text"
            erased: set[str] = set()
            for batch in self._db.batches(f"select distinct {values} from {table}"):
                erased |= self._erasures.among(batch.column(0).drop_null().to_pylist())
            if erased:
                listed = f"array[{', '.join(map(text, erased))}]"
                is_named = f"{ids} && {listed}" if kind.endswith("[]") else f"{values} = any({listed})"
                self._db.execute(f"delete from {table} where {is_named}")

    def _note(self, name: str, **values: str) -> None:
        changes = ", ".join(f"{column} = {value}" for column, value in values.items())
        self._db.execute(f"update {self._register} set {changes} where name = {text(name)}")

    def _exists(self, name: str) -> bool:
        return bool(self._db.rows(f"select to_regclass({text(quoted(self._schema, name))}) is not null")[0][0])
