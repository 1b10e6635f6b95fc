import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from threading import Event

import polars as pl
import pytest

from learnloop.publish import postgres as publishing
from learnloop.util.errors import UserError
from tests.support.product import wait_for
from tests.support.relay import failing_relay
from tests.support.releases import FIRST_DAY, LISTED, Publisher
from tests.support.servers import PASSWORD

pytestmark = pytest.mark.xdist_group("servers")

RISKS = {"risks": {"learner_id": ["ann", "o'b\\ob"], "risk": [0.5, 0.25]}}
DAYS_AND_ROWS = "select as_of, count(*) from learnloop.{} group by 1"


def test_outputs_arrive_typed_keyed_indexed_and_described(postgres, publisher):
    row = {
        "priority": pl.Series([1, 2], dtype=pl.UInt32),
        "learner_id": ["007", ""],
        'odd "name"; --': pl.Series(["a\0b\n\\N", None], dtype=pl.Categorical),
        "chance": pl.Series([0.25, None], dtype=pl.Float32),
        "price": pl.Series([Decimal("9.99"), None], dtype=pl.Decimal(10, 2)),
        "sent": [datetime(2025, 3, 9, 2, 30), None],
        "instant": [datetime(2025, 3, 9, 2, 30, tzinfo=UTC), None],
        "wait": [timedelta(days=1, seconds=5), None],
        "slots": [[0.5, None], None],
        "items": [[{"title": 'é"\0\\u0000', "p": float("nan")}], None],
        "unknown": [None, None],
    }
    schema = 'my "schema'
    outcome = publisher.publish(postgres.url, {"order": row}, publish_schema=schema)
    assert outcome.published == [postgres.url.replace(f":{PASSWORD}", "")]
    table = '"my ""schema"."order"'
    first, second = postgres.run(f"select * from {table} order by 1")
    assert first[:6] == (1, "007", "ab\n\\N", 0.25, Decimal("9.99"), datetime(2025, 3, 9, 2, 30))
    assert first[6:9] == (datetime(2025, 3, 9, 2, 30, tzinfo=UTC), timedelta(1, 5), [0.5, None])
    assert first[9:] == ([{"title": 'é"\\u0000', "p": None}], None, FIRST_DAY)
    assert second == (2, "", *[None] * 9, FIRST_DAY)
    indexes = f"select indkey::text, indisprimary from pg_index where indrelid = '{table}'::regclass order by 1"
    assert postgres.run(indexes) == [("1", True), ("2", False)]
    comments = f"select obj_description('{table}'::regclass), col_description('{table}'::regclass, 2)"
    assert postgres.run(comments) == [("It's the \\ order.", "Who; 100% theirs.")]


def test_views_and_grants_survive_changing_columns_keys_and_absence(postgres, publisher):
    publisher.publish(postgres.url, RISKS | {"plans": {"plan": ["a"], "note": [None]}})
    role = f"crm_{postgres.name}"
    postgres.run(f"create role {role}", f"grant usage on schema learnloop to {role}")
    postgres.run(f"grant select on learnloop.risks to {role}", "create view mine as select risk from learnloop.risks")

    risks = {"risks": {"learner_id": ["ann"], "why": ["idle"], "risk": [1]}}
    publisher.publish(postgres.url, risks | {"plans": {"plan": ["a", None], "note": [1.5, 2.5]}}, day=1)
    assert postgres.run(f"set role {role}", "select risk, why from learnloop.risks") == [(1.0, "idle")]
    assert postgres.run("select * from mine") == [(1.0,)]
    assert postgres.run("select plan, note from learnloop.plans order by 2") == [("a", 1.5), (None, 2.5)]

    outcome = publisher.publish(postgres.url, RISKS, day=2, behind=["plans"])
    assert "left out plans" in outcome.withheld[0] and postgres.run("select * from mine") == [(1.0,)]
    publisher.publish(postgres.url, RISKS, day=2)
    register = postgres.run("select name, as_of, row_count from learnloop.published_outputs order by 1")
    assert register == [("plans", date(2025, 3, 3), 0), ("risks", date(2025, 3, 3), 2)]
    assert postgres.run("select * from learnloop.plans") == []


def test_owning_the_schema_is_all_the_right_that_it_takes(postgres, publisher):
    user = f"loop_{postgres.name}"
    postgres.run(f"create user {user} password '{PASSWORD}'")
    url = postgres.server.url("postgresql", postgres.name, user)
    with pytest.raises(UserError, match="cannot be published to: permission denied for database"):
        publisher.publish_day(url, 0)
    postgres.run(f"create schema learnloop authorization {user}")
    publisher.publish_day(url, 0)
    assert postgres.run(DAYS_AND_ROWS.format("lists")) == [(FIRST_DAY, LISTED)]


def test_what_is_not_this_homes_is_never_replaced(postgres, publisher, tmp_path):
    postgres.run("create table risks as select 1 as mine")
    with pytest.raises(UserError, match="is not learnloop's"):
        publisher.publish(postgres.url, RISKS, publish_schema="public")
    publisher.publish(postgres.url, RISKS)
    other = Publisher(tmp_path / "other")
    with pytest.raises(UserError, match="another home"):
        other.publish(postgres.url, RISKS, day=1)
    assert postgres.run(DAYS_AND_ROWS.format("risks")) == [(FIRST_DAY, 2)]
    other.publish(postgres.url, RISKS, day=1, take_over=True)
    assert postgres.run(DAYS_AND_ROWS.format("risks")) == [(FIRST_DAY + timedelta(1), 2)]


def test_erasures_reach_every_kind_of_id_column_without_a_release(postgres, publisher):
    others = {
        "friends": {"n": [1, 2], "friend_ids": [["ann", "o'b\\ob"], ["ann"]]},
        "outbox": {"n": [1], "learner_ids": ["ann o'b\\ob"]},
    }
    publisher.publish(postgres.url, RISKS | others)
    publisher.erase("o'b\\ob")
    publisher.publish(postgres.url, None)
    assert postgres.run("select learner_id from learnloop.risks") == [("ann",)]
    assert postgres.run("select n from learnloop.friends union all select n from learnloop.outbox") == [(2,)]

    publisher.publish_day(postgres.url, 1)
    publisher.erase("17")
    publisher.publish(postgres.url, None)
    assert postgres.run("select count(*), count(*) filter (where learner_id = '17') from learnloop.lists") == [
        (LISTED - 1, 0)
    ]


@pytest.mark.parametrize(("stalls", "cause"), [(False, "the connection was lost"), (True, "no answer in 3 s")])
def test_a_server_lost_midway_keeps_the_old_run(postgres, publisher, stalls, cause):
    publisher.publish_day(postgres.url, 0)
    with failing_relay(postgres.server.port, 500_000, stalls) as port, pytest.raises(UserError, match=cause):
        url = postgres.url.replace(str(postgres.server.port), str(port))
        publisher.publish_day(url, 1, timeout_seconds=3 if stalls else 60)
    assert postgres.run(DAYS_AND_ROWS.format("lists")) == [(FIRST_DAY, LISTED)]
    assert postgres.run(DAYS_AND_ROWS.format("risks")) == [(FIRST_DAY, 100)]


def test_an_open_transaction_keeps_its_day_and_holds_up_nothing(postgres, publisher, monkeypatch):
    monkeypatch.setattr(publishing, "LOCK_ATTEMPTS", 2)
    publisher.publish_day(postgres.url, 0)
    postgres.run("create index on learnloop.lists (rank) where rank > 1")
    for day, first_read in enumerate(["lists", "risks"]):
        with postgres.connect() as reader:
            reader.execute("begin isolation level repeatable read")
            reader.execute(DAYS_AND_ROWS.format(first_read))
            publisher.publish_day(postgres.url, day + 1)
            assert reader.execute(DAYS_AND_ROWS.format("lists")).fetchall() == [(FIRST_DAY + timedelta(day), LISTED)]
        assert postgres.run(DAYS_AND_ROWS.format("lists")) == [(FIRST_DAY + timedelta(day + 1), LISTED)]
    assert postgres.run("select count(*) from pg_indexes where tablename = 'lists_part_2'") == [(2,)]


def test_a_reader_sees_one_whole_day_throughout_ten_publishes_of_which_two_are_killed(postgres, publisher):
    publisher.publish_day(postgres.url, 0)
    postgres.run("create view dashboard as select as_of from learnloop.lists where learner_id like '%00'")
    is_over = Event()

    def read(isolation):
        days = set()
        with postgres.connect() as reader:
            while not is_over.wait(0.005):
                reader.execute(f"begin isolation level {isolation}")
                both = "select as_of, count(*) from (table dashboard union all select as_of from learnloop.risks) x"
                [(day, rows)] = reader.execute(f"{both} group by 1").fetchall()
                assert rows == LISTED // 100 - 1 + 100
                if isolation == "repeatable read":
                    assert reader.execute("select distinct as_of from learnloop.published_outputs").fetchall() == [
                        (day,)
                    ]
                reader.execute("commit")
                days.add((day - FIRST_DAY).days)
        return days

    def kill_while_waiting(day, obstacle):
        """A lock holds the publisher at a known point, with rows already replaced."""
        command = [sys.executable, "-m", "tests.support.releases", str(publisher.home.root), str(day)]
        with postgres.connect() as blocker:
            blocker.execute(f"begin; {obstacle}")
            with subprocess.Popen(command, env=os.environ | {"LEARNLOOP_PUBLISH_URL": postgres.url}) as process:
                waiting = "select 1 from pg_locks where not granted"
                wait_for("the publisher", lambda: postgres.run(waiting) or process.poll() is not None, 120, 0.1)
                process.kill()
        assert process.returncode == -9

    obstacles = {
        3: "lock table only learnloop.lists in share mode",
        7: "select from learnloop.published_outputs where name = 'lists' for update",
    }
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, isolation) for isolation in ("read committed", "repeatable read")]
        try:
            for day in range(1, 11):
                if day in obstacles:
                    kill_while_waiting(day, obstacles[day])
                else:
                    publisher.publish_day(postgres.url, day)
        finally:
            is_over.set()
    for reader in readers:
        assert len(reader.result()) >= 5 and not reader.result() & obstacles.keys()
    assert postgres.run(DAYS_AND_ROWS.format("lists")) == [(FIRST_DAY + timedelta(10), LISTED)]
    assert postgres.run("select count(*) from pg_tables where tablename like 'lists_part_%'") == [(2,)]
