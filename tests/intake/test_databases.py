"""DATA in PostgreSQL and MariaDB."""

import time
from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from learnloop.cli.main import main
from learnloop.intake.sources import listing as listings
from learnloop.intake.sources.database import DatabaseData
from learnloop.intake.sources.listing import listing
from learnloop.util.errors import UserError
from tests.support.relay import failing_relay
from tests.support.servers import HOST, PASSWORD, free_ports

pytestmark = [
    pytest.mark.xdist_group("servers"),
    pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning"),
]

SESSIONS = [
    "create table sessions (learner_id varchar(20), started_at timestamp null, score int, ip varchar(20))",
    """insert into sessions values ('ann', '2025-01-05 10:00', 1, '10.1.1.1'), ('ann', '2025-01-05 10:00', 1, null),
        ('bob', '2025-02-07 11:00', 2, null), ('cem', '2025-03-09 12:00', 3, null),
        (null, '2025-03-09 13:00', 4, null)""",
]


def at(site, url):
    site.data = url
    return site


def assert_same_rows(left, right, table):
    assert_frame_equal(left.raw(table), right.raw(table), check_row_order=False, check_exact=True)


@pytest.fixture
def fetched(monkeypatch):
    """The names of the files that are fetched."""
    names, fetch = [], DatabaseData.fetch
    monkeypatch.setattr(
        DatabaseData, "fetch", lambda self, files: (names.extend(f.name for f in files), fetch(self, files))
    )
    return names


def test_types_and_zones_are_read_as_from_files(database, site, other_site):
    naive, instant = ("timestamp", "timestamptz") if database.kind == "postgresql" else ("datetime", "timestamp null")
    never = "infinity" if database.kind == "postgresql" else "0000-00-00"
    database.run(
        f"""create table contracts (payment int primary key, learner_id decimal(24), plan char(9), starts_at {naive},
            ends_at date, price decimal(10, 3), renews boolean, cancel_requested_at {instant})""",
        f"""insert into contracts values
            (1, 123456789012345678901, 'año 😀', '2025-03-09 03:30', '{never}', 1.234, true, '2025-03-10 02:00'),
            (2, 7, 'monthly', '2024-11-03 01:30', '2024-12-03', 9.99, false, null),
            (3, 7, 'monthly', '2024-11-03 01:30', '2024-12-03', 9.99, false, null)""",
        "create table offers (plan text, price float4, starts_at bigint)",
        "insert into offers values ('monthly', 9.99, 1735689600)",
    )
    files = {
        "contracts.csv": "payment,learner_id,plan,starts_at,ends_at,price,renews,cancel_requested_at\n"
        "1,123456789012345678901,año 😀,2025-03-09 03:30:00,,1.234,true,2025-03-10T02:00:00Z\n"
        "2,7,monthly,2024-11-03 01:30:00,2024-12-03,9.99,false,\n"
        "3,7,monthly,2024-11-03 01:30:00,2024-12-03,9.99,false,\n",
        "offers.csv": "plan,price,starts_at\nmonthly,9.99,1735689600\n",
    }
    at(site, database.url).load(toml='timezone = "America/New_York"\nintake.decimal_mark = ","')
    other_site.load(files, 'timezone = "America/New_York"')
    for table in ("contracts", "offers"):
        assert_same_rows(site, other_site, table)
    assert site.rows("contracts", "starts_at", "price")[-1] == ("2025-03-09 07:30:00", 1.234)
    assert len(site.raw("contracts")) == 3


def test_only_changed_months_are_fetched_and_the_result_equals_a_full_read(database, site, other_site, fetched):
    database.run(*SESSIONS)
    at(site, database.url).load()
    assert fetched == ["sessions/2025-01", "sessions/2025-02", "sessions/2025-03"]
    assert site.rows("sessions", "learner_id") == ["ann", "ann", "bob", "cem"] and len(site.rejected) == 1
    for change, months in [
        ("update sessions set ip = '10.2.2.2'", []),
        ("insert into sessions values ('dee', '2025-04-01 00:00:01', 5, null)", ["2025-04"]),
        ("insert into sessions values ('eve', '2025-01-31 23:59:59', 6, null)", ["2025-01"]),
        ("update sessions set learner_id = 'bo' where score = 2", ["2025-02"]),
        ("update sessions set started_at = null where score = 6", ["0000-00", "2025-01"]),
        ("delete from sessions where score = 4", ["2025-03"]),
    ]:
        fetched.clear()
        database.run(change)
        site.load()
        assert fetched == [f"sessions/{month}" for month in months]
    at(other_site, database.url).load()
    assert_same_rows(site, other_site, "sessions")
    assert (site.fingerprint.keys(), site.accounts) == (other_site.fingerprint.keys(), other_site.accounts)
    assert site.rows("sessions", "learner_id") == ["ann", "ann", "bo", "cem", "dee"]

    database.run("create table erasures (learner_id text)", "insert into erasures values ('ann')")
    assert not site.load().holds("'ann'") and not site.holds("10.2.2.2") and not site.holds(PASSWORD)


def test_two_rows_that_swap_a_value_are_noticed(database, site):
    database.run(*SESSIONS, "create table learners (learner_id int, signed_up_at date, contact_allowed boolean)")
    database.run(*(f"insert into learners values ({learner}, '2025-01-01', false)" for learner in range(6)))
    at(site, database.url)
    for learner in range(6):
        database.run(f"update learners set contact_allowed = (learner_id = {learner})")
        assert site.load().raw("learners").filter("contact_allowed")["learner_id"].to_list() == [str(learner)]


def test_mappings_with_odd_names_and_joins(database, site, tmp_path):
    database.run(
        '''create table "Log; drop" ("User ""Id""" int, "%s" bigint, "a`b" text, words int, page_id int)''',
        """insert into "Log; drop" values (1, 1736071200, 'lesson/9', 40, 8), (2, 1736071300, 'lesson/9', 50, 9)""",
        "create table people (id int, role text, joined date, name text)",
        "insert into people values (1, 'pupil', '2025-01-01', 'Ann Smith'), (2, 'staff', '2025-01-02', 'Bob Jones')",
    )
    (tmp_path / "content.csv").write_text("content_id,title\n9,Fractions\n")
    at(site, database.url).load(
        toml=f"""
        intake.content.source = '{tmp_path}'
        [intake.learners]
        inputs = {{ people = "people.csv" }}
        query = "select id as learner_id, joined as signed_up_at from people where role = 'pupil'"
        [intake.launches]
        files = "log; *"
        inputs = {{ people = "people" }}
        filter = "user_id in (select id from people where role = 'pupil')"
        columns = {{ learner_id = 'User "Id"', launched_at = "%s", content_id = "split_part(a_b, '/', 2)" }}"""
    )
    columns = "learner_id", "content_id", "launched_at", "measure_words"
    assert site.rows("launches", *columns) == [("1", "9", "2025-01-05 10:00:00", 40)]
    assert site.accounts["Log; drop/2025-01"] == (1, 0, 1, 0)
    assert (site.rows("learners", "learner_id"), site.rows("content", "title")) == (["1"], ["Fractions"])


def test_unused_columns_are_never_asked_for_and_nothing_can_be_written(postgres, site):
    postgres.run(
        *SESSIONS,
        "create function trap() returns text stable language plpgsql as 'begin raise ''read''; end'",
        "create view launches as select learner_id, 'x' as content_id, started_at as launched_at, trap() as name"
        " from sessions",
    )
    assert len(at(site, postgres.url).load().raw("launches")) == 4
    postgres.run("create sequence ids", "create view content as select nextval('ids') as content_id")
    with pytest.raises(UserError, match="read-only transaction"):
        site.load()


def test_all_tables_show_one_moment(database, site, monkeypatch):
    database.run(*SESSIONS, "create table learners (learner_id text, signed_up_at date)")
    database.run("insert into learners values ('ann', '2025-01-01')")
    fetch = DatabaseData.fetch

    def fetch_and_write(self, files):
        fetch(self, files)
        database.run("insert into sessions values ('late', '2025-01-06 10:00', 1, null)")

    monkeypatch.setattr(DatabaseData, "fetch", fetch_and_write)
    assert at(site, database.url).load().rows("sessions", "learner_id") == ["ann", "ann", "bob", "cem"]


def test_a_table_that_may_not_be_read_is_not_taken_for_absent(postgres, site):
    reader = f"reader_{postgres.name}"
    postgres.run(*SESSIONS, f"create user {reader} password '{PASSWORD}'")
    postgres.run(f"grant select (learner_id, started_at) on sessions to {reader}")
    assert len(at(site, postgres.server.url("postgres", postgres.name, reader)).load().raw("sessions")) == 4
    postgres.run("create table erasures (learner_id text)")
    with pytest.raises(UserError, match="may not read the table erasures"):
        site.load()


@pytest.mark.parametrize(("stalls", "cause"), [(False, "the connection was lost"), (True, "no answer in 3 s")])
def test_a_server_lost_midway_leaves_the_home_as_it_was(database, site, stalls, cause):
    database.run(*SESSIONS)
    before = at(site, database.url).load().raw("sessions")
    days = pl.repeat(date(2025, 1, 1), 3000, eager=True)
    database.load("learners", pl.DataFrame({"learner_id": "x" * 900, "signed_up_at": days}))
    with failing_relay(database.server.port, 2_000_000, stalls) as port:
        at(site, database.url.replace(str(database.server.port), str(port)))
        with pytest.raises(UserError, match=rf"^\w+://app@{HOST}:{port}/\w+ cannot be read: [^.]*{cause}[^\n]*$"):
            site.load(toml=f"connections.timeout_seconds = {3 if stalls else 60}")
    assert_frame_equal(site.raw("sessions"), before)
    assert site.raw("learners").is_empty() and not list(site.home.root.glob("scratch/*/*"))


def test_init_and_check_and_their_errors(database, tmp_path, capsys, monkeypatch):
    database.run("create table lesson_views (user_id int, lesson_id int, viewed_at timestamp null, ip text)")
    database.run("insert into lesson_views values (1, 2, '2025-01-05 10:00', 'x')", "create table jobs (id int)")
    home = ["--home", str(tmp_path)]
    monkeypatch.setenv("APP_DATABASE", database.url)
    assert main(["init", database.url, *home]) == main(["check", "env:APP_DATABASE", *home]) == 0
    shown = capsys.readouterr().out
    assert "lesson_views: launches" in shown and "1 read = 1 loaded" in shown and "Not read: jobs" in shown
    assert PASSWORD not in shown + (tmp_path / "learnloop.toml").read_text()

    for variable in ("PGPASSWORD", "MYSQL_PWD"):
        monkeypatch.delenv(variable, raising=False)
    for url, cause in [
        (database.url.replace(PASSWORD, "wr@ng/#?pw"), "denied|authentication failed"),
        (database.url.replace(f":{PASSWORD}", ""), "needs a password"),
        (database.url + "x", "does not exist|Unknown database"),
        (database.url.replace(str(database.server.port), str(free_ports(1)[0])), "Connection refused"),
        (database.url.replace(database.kind, "oracle"), "must begin with"),
        ("env:NOT_SET_AT_ALL", "is not set"),
    ]:
        assert main(["check", url, *home]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert any(words in line for words in cause.split("|")) and PASSWORD not in line and "ng/#" not in line
    assert main(["check", str(tmp_path), *home, "--set", f"intake.content.source={database.url}"]) == 1
    assert "has a password" in (error := capsys.readouterr().err) and PASSWORD not in error


def test_the_sensor_sees_new_rows_but_not_the_bustle_of_today(database, site, monkeypatch):
    database.run(*SESSIONS)
    clock = [time.time()]
    monkeypatch.setattr(listings, "time", type("Clock", (), {"time": lambda: clock[0]}))

    def look(after):
        clock[0] += after
        digest, changed_at = listing(database.url, site.home, "code")
        return digest != read, changed_at < clock[0]

    read, _ = listing(database.url, site.home, "code", is_fresh=True)
    database.run(f"insert into sessions values ('dee', '{datetime.now(UTC):%F %T}', 5, null)")
    assert look(after=301) == (False, True)
    database.run("insert into sessions values ('dee', '2025-03-10 10:00', 5, null)")
    assert [look(after=30), look(after=301), look(after=301)] == [(False, True), (True, False), (True, True)]
