"""A PostgreSQL session that moves rows as Arrow, over binary COPY, and gives up on a silent server."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from learnloop.remote.address import Address
from learnloop.util.errors import UserError

T = TypeVar("T")

CONNECT_SECONDS = 10
NO_PASSWORD = "it needs a password, so set PGPASSWORD, or name a variable that holds the whole URL as env:NAME"


class Refused(UserError):
    """The server is there, and turned a statement down."""

    sqlstate = ""


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def text(value: object) -> str:
    """A literal that means the same whatever the server's `standard_conforming_strings`."""
    return "E'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"


class Postgres:
    """`what` completes the sentence of a failure, as in "cannot be read". Closing rolls back what is not committed."""

    def __init__(self, address: Address, timeout: float, what: str) -> None:
        self.address, self._timeout, self._what = address, timeout, what
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future] | None] = SimpleQueue()
        self._is_abandoned = False
        # The driver has no timeout and ignores Ctrl-C, so it works on a thread that can be left behind.
        Thread(target=self._work, daemon=True).start()
        try:
            self._call(self._connect)
        except BaseException:
            self.close()
            raise

    def execute(self, *statements: str) -> None:
        for statement in statements:
            self.rows(statement)

    def rows(self, query: str) -> list[tuple]:
        def work() -> list[tuple]:
            self._cursor.execute(query)
            return self._cursor.fetchall() if self._cursor.description else []

        return self._call(work)

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        """Read this to its end before any other call."""

        def start() -> pa.RecordBatchReader:
            self._cursor.execute(query)
            return self._cursor.fetch_record_batch()

        stream = iter(self._call(start))
        while (batch := self._call(lambda: next(stream, None))) is not None:
            yield batch

    def append(self, schema: str, table: str, rows: pa.Table) -> None:
        def work() -> None:
            with closing(self._connection.cursor()) as cursor:
                cursor.adbc_ingest(table, rows, mode="append", db_schema_name=schema)

        self._call(work)

    def close(self) -> None:
        def work() -> None:
            if hasattr(self, "_cursor"):
                with closing(self._connection):
                    self._cursor.close()

        done = self._submit(work)
        self._jobs.put(None)
        with suppress(Exception):
            done.result(0 if self._is_abandoned else CONNECT_SECONDS)

    def _connect(self) -> None:
        defaults = {"connect_timeout": str(CONNECT_SECONDS), "application_name": "learnloop", "client_encoding": "UTF8"}
        self._connection = dbapi.connect(self.address.url(**defaults, **self.address.secrets), autocommit=True)
        self._cursor = self._connection.cursor()

    def _work(self) -> None:
        for work, done in iter(self._jobs.get, None):
            try:
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)

    def _submit(self, work: Callable[[], T]) -> Future[T]:
        done: Future[T] = Future()
        self._jobs.put((work, done))
        return done

    def _call(self, work: Callable[[], T]) -> T:
        done = self._submit(work)
        try:
            return done.result(0 if self._is_abandoned else self._timeout)
        except TimeoutError:
            cause = f"the server gave no answer in {self._timeout:g} s, which is connections.timeout_seconds"
            raise self.address.failure(self._what, cause) from None
        except (dbapi.Error, pa.ArrowException, OSError) as error:
            raise self._failure(error) from None
        finally:
            self._is_abandoned |= not done.done()

    def _failure(self, error: Exception) -> UserError:
        sqlstate = getattr(error, "sqlstate", None) or ""
        # What follows the server's own words is the statement, which may hold learners' ids.
        message = str(error).strip().partition("\n")[0]
        cause = re.split(r"(?:ERROR|FATAL): +|failed: |\[libpq\] ", message)[-1]
        if "no password supplied" in cause:
            cause = NO_PASSWORD
        elif re.search("closed the connection|no connection|terminating connection|could not (send|receive)", message):
            return self.address.failure(self._what, "the connection was lost")
        # Errors about connections, rights, names, locks and resources are the classes that quote no row.
        is_safe = "Failed to connect" in message or sqlstate[:2] in ("08", "25", "2B", "3F", "42", "53", "55", "57")
        failure = self.address.failure(self._what, cause, may_quote_data=not is_safe)
        refused = Refused(str(failure), failure.safe)
        refused.sqlstate = sqlstate
        return refused if sqlstate else failure
