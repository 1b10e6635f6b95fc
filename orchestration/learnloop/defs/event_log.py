"""Dagster's SQLite event log, without its cost per event, which is a quarter of a small run's time.

It overrides a private method, so pyproject.toml pins Dagster's minor version.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Self
from weakref import WeakSet

import sqlalchemy as sa
from dagster import EventLogEntry
from dagster._core.storage.event_log.sqlite.sqlite_event_log import SqliteEventLogStorage
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS


class EventLog(SqliteEventLogStorage):
    """Dagster makes an engine and a connection for every statement, and a run logs thousands of events."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engine = lru_cache(maxsize=8)(self._new_engine)
        self._engines = WeakSet[sa.Engine]()
        self._tables: set[str] = set()
        super().__init__(base_dir, inst_data)

    def has_table(self, table_name: str) -> bool:
        """Dagster asks this for most events, on a new engine each time. It never drops a table."""
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def _new_engine(self, shard: str) -> sa.Engine:
        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(
                self.path_for_shard(shard), SQLITE_BUSY_TIMEOUT_SECONDS, check_same_thread=False
            )
            # With a write-ahead log this is safe from corruption; a power cut may lose the last events.
            connection.execute("pragma synchronous = normal")
            return connection

        engine = sa.create_engine(self.conn_string_for_shard(shard), creator=connect, poolclass=sa.QueuePool)
        self._engines.add(engine)
        return engine

    def store_event(self, event: EventLogEntry) -> None:
        super().store_event(event)
        # The UI follows a run by watching this file, but while a connection is open only its write-ahead log changes.
        os.utime(self.path_for_shard(event.run_id))

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sa.Connection]:
        with self._db_lock:
            engine = self._engine(shard)
            if shard not in self._initialized_dbs and not self._is_stamped(engine):
                self._initdb(engine)
            self._initialized_dbs.add(shard)
            with engine.begin() as connection:
                yield connection

    @staticmethod
    def _is_stamped(engine: sa.Engine) -> bool:
        """Stamping is the last step of creation. Dagster's own check loads every migration script."""
        with engine.connect() as connection:
            has_table = sa.inspect(connection).has_table("alembic_version")
            return has_table and connection.execute(sa.text("select 1 from alembic_version")).first() is not None

    def dispose(self) -> None:
        for engine in list(self._engines):
            engine.dispose()
        super().dispose()
