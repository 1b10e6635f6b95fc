"""A database or a bucket of its own for each test, on servers that start when a test first needs them."""

from contextlib import ExitStack
from dataclasses import dataclass
from uuid import uuid4

import psycopg
import pymysql
import pytest

from tests.support import servers
from tests.support.servers import HOST, PASSWORD


@pytest.fixture(scope="session", autouse=True)
def _publish_nowhere():
    """A developer's own shell may name a real database."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LEARNLOOP_PUBLISH_URL", raising=False)
        yield


def _started(server):
    with ExitStack() as stack:
        try:
            running = stack.enter_context(server())
        except servers.NotInstalled as reason:
            pytest.skip(str(reason))
        yield running


@pytest.fixture(scope="session")
def postgres_server():
    yield from _started(lambda: servers.postgres_server("fsync=off"))


@pytest.fixture(scope="session")
def mariadb_server():
    yield from _started(servers.mariadb_server)


@pytest.fixture(scope="session")
def s3_server():
    yield from _started(servers.s3_server)


@dataclass
class Database:
    """Reached through another driver than the product's, where there is one."""

    kind: str
    server: servers.Server
    name: str

    @property
    def url(self):
        return self.server.url(self.kind, self.name)

    def connect(self):
        login = {"host": HOST, "port": self.server.port, "user": "app", "password": PASSWORD, "autocommit": True}
        if self.kind == "postgresql":
            return psycopg.connect(dbname=self.name, options="-c timezone=UTC", **login)
        return pymysql.connect(database=self.name, init_command="set time_zone = '+00:00', sql_mode = 'ansi'", **login)

    def run(self, *statements):
        """The rows of the last statement."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def load(self, name, frame):
        """Times are taken as UTC, and stored with their zone. Prices are stored as decimals."""
        instant = "timestamptz" if self.kind == "postgresql" else "timestamp(6) null"
        types = {"String": "text", "Date": "date", "Datetime": instant, "Boolean": "boolean"}
        kinds = {
            column: types.get(type(kind).__name__, "bigint" if kind.is_integer() else "double precision")
            for column, kind in frame.schema.items()
        }
        kinds |= {"price": "decimal(12, 2)"} if "price" in kinds else {}
        self.run(f"create table {name} ({', '.join(f'{column} {kind}' for column, kind in kinds.items())})")
        with self.connect() as connection, connection.cursor() as cursor:
            if self.kind == "postgresql":
                with cursor.copy(f"copy {name} from stdin (format csv, header)") as copy:
                    copy.write(frame.write_csv())
            else:
                cursor.executemany(f"insert into {name} values ({', '.join(['%s'] * frame.width)})", frame.rows())


def _new_database(kind, server, existing):
    name = f"db_{uuid4().hex[:8]}"
    Database(kind, server, existing).run(f"create database {name}")
    return Database(kind, server, name)


@pytest.fixture
def postgres(postgres_server):
    return _new_database("postgresql", postgres_server, "postgres")


@pytest.fixture
def mariadb(mariadb_server):
    return _new_database("mysql", mariadb_server, "mysql")


@pytest.fixture(params=["postgres", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)


@dataclass
class Prefix:
    server: servers.Server
    client: object
    path: str

    @property
    def url(self):
        return f"s3://ready/{self.path}"

    def put(self, name, content):
        self.client.put_object(Bucket="ready", Key=f"{self.path}/{name}", Body=content)

    def get(self, name):
        return self.client.get_object(Bucket="ready", Key=f"{self.path}/{name}")["Body"].read()

    def delete(self, name):
        self.client.delete_object(Bucket="ready", Key=f"{self.path}/{name}")

    def names(self):
        listed = self.client.list_objects_v2(Bucket="ready", Prefix=f"{self.path}/").get("Contents", [])
        return [each["Key"].removeprefix(f"{self.path}/") for each in listed]


@pytest.fixture
def bucket(s3_server):
    return Prefix(*s3_server, f"tenants/{uuid4().hex[:8]}[new]")
