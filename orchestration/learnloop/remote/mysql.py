"""A MySQL or MariaDB session that streams rows as Arrow text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import pymysql
from pymysql.cursors import SSCursor

from learnloop.remote.address import Address
from learnloop.util.errors import UserError

BATCH_ROWS = 50_000
CONNECT_SECONDS = 10
OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket", "charset")
ACCESS_DENIED = 1045
# These say nothing of any row: rights, names, load, and the client's own from 2000 on.
SAFE_CODES = {1040, 1044, ACCESS_DENIED, 1049, 1054, 1142, 1143, 1146, 1205, 1412, *range(2000, 2100)}


def quoted(*names: str) -> str:
    return ".".join("`" + name.replace("`", "``") + "`" for name in names)


class MySQL:
    def __init__(self, address: Address, timeout: float) -> None:
        self.address, self._timeout = address, timeout
        if unknown := sorted(address.options.keys() - set(OPTIONS)):
            raise UserError(f"A MySQL URL has no option {unknown[0]}; it may have {', '.join(OPTIONS[:-1])}.")
        if not address.path:
            raise UserError(f"{address} names no database, so add one after the host.")
        server, options, secrets = urlsplit(f"//{address.host}"), address.options, address.secrets
        self._password = secrets.get("password") or secrets.get("passwd") or os.environ.get("MYSQL_PWD", "")
        with self._explaining():
            self._connection = pymysql.connect(
                host=server.hostname,
                port=server.port or 3306,
                user=address.user or None,
                password=self._password.encode(),
                database=address.path,
                unix_socket=options.get("unix_socket"),
                ssl_ca=options.get("ssl_ca"),
                ssl_cert=options.get("ssl_cert"),
                ssl_key=options.get("ssl_key"),
                ssl_verify_cert="ssl_ca" in options,
                ssl_verify_identity="ssl_ca" in options,
                connect_timeout=CONNECT_SECONDS,
                read_timeout=timeout,
                write_timeout=timeout,
                # Without decoders every value is text, which Arrow reads far faster than Python would.
                conv=dict[Any, Any](pymysql.converters.encoders),
                cursorclass=SSCursor,
            )

    def execute(self, *statements: str) -> None:
        for statement in statements:
            self.rows(statement)

    def rows(self, query: str) -> list[tuple]:
        with self._explaining():
            cursor = self._connection.cursor()
            cursor.execute(query)
            return list(cursor.fetchall())

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        """Read this to its end before any other call."""
        with self._explaining():
            cursor = self._connection.cursor()
            cursor.execute(query)
            while rows := cursor.fetchmany(BATCH_ROWS):
                columns = [pa.array(values, pa.string()) for values in zip(*rows, strict=True)]
                yield pa.record_batch(columns, names=[str(at) for at in range(len(columns))])

    def close(self) -> None:
        with suppress(AttributeError):
            # Left alone, an unfinished result reads on when it is collected, and prints a traceback.
            self._connection._result.unbuffered_active = False  # type: ignore[attr-defined]
        with suppress(pymysql.Error, AttributeError):
            self._connection.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (pymysql.Error, OSError, ValueError) as error:
            self.close()
            code, cause = error.args[0], str(error.args[-1]) or "the connection was lost"
            if code == ACCESS_DENIED and not self._password:
                cause = "it needs a password, so set MYSQL_PWD, or name a variable that holds the whole URL as env:NAME"
            elif cause.startswith("Lost connection"):
                silence = f"the server gave no answer in {self._timeout:g} s, which is connections.timeout_seconds"
                cause = silence if "timed out" in cause else "the connection was lost"
            raise self.address.failure("cannot be read", cause, code not in SAFE_CODES) from None
