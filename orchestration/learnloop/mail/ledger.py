"""Who qualified for a message, which messages were planned, and which were handed to a mail server."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import date

import polars as pl

from learnloop.home import Home
from learnloop.mail.refusals import updating_refusals
from learnloop_ml.outreach.history import HISTORY
from learnloop_ml.outreach.message_ids import PLANNED

SCHEMA = """
    create table if not exists sent (
        message_id text, learner_id text, reason text, sent_on text, state text, primary key (message_id, learner_id)
    );
    create table if not exists planned (
        learner_id text, message_id text, planned_on text, reason text, send_at text, local_send_at text,
        unique (message_id, learner_id, reason)
    );
    create table if not exists qualified (
        draw text, learner_id text, qualified_on text, household text, arm text, reason text, weight real,
        send_time_arm text, items_arm text, primary key (draw, learner_id, qualified_on)
    )"""
QUALIFIED = pl.Schema(
    {"draw": pl.String(), "learner_id": pl.String(), "qualified_on": pl.Date()}
    | dict.fromkeys(["household", "arm", "reason"], pl.String())
    | {"weight": pl.Float64(), "send_time_arm": pl.String(), "items_arm": pl.String()}
)


class Ledger:
    """A message is entered as `unknown` just before the server can take it, so a crash cannot send it twice."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def history(self) -> pl.DataFrame:
        """The messages that the server took, or may have taken. Release 0.2.0 also entered those that it refused."""
        return self._read("sent where state <> 'refused'", HISTORY)

    def planned(self) -> pl.DataFrame:
        """Every id that a plan gave out, oldest first."""
        return self._read("planned", PLANNED)

    def qualifications(self) -> pl.DataFrame:
        """One row per draw, learner and day on which the learner qualified for a message, in either arm."""
        return self._read("qualified", QUALIFIED)

    def record_plan(self, plan: pl.DataFrame, as_of: date) -> None:
        rows = plan.drop_nulls("message_id").with_columns(planned_on=as_of)
        self._add(
            "planned", rows, PLANNED, "update set send_at = excluded.send_at, local_send_at = excluded.local_send_at"
        )

    def record_qualifications(self, plan: pl.DataFrame, draw: str, as_of: date) -> None:
        rows = plan.filter("is_qualified").with_columns(draw=pl.lit(draw), qualified_on=as_of)
        self._add("qualified", rows, QUALIFIED, "nothing")

    def claim(self, message: pl.DataFrame, today: date) -> None:
        with self._db:
            rows = message.select("message_id", "learner_id", "reason", day=pl.lit(str(today))).rows()
            self._db.executemany("insert or replace into sent values (?, ?, ?, ?, 'unknown')", rows)

    def confirm(self, message_id: str) -> None:
        with self._db:
            self._db.execute("update sent set state = 'sent' where message_id = ?", (message_id,))

    def release(self, message_id: str) -> None:
        """Forget a message that the server is known not to have taken."""
        with self._db:
            self._db.execute("delete from sent where message_id = ?", (message_id,))

    def rename_learners(self, new_id: Callable[[str], str]) -> None:
        with self._db:
            self._db.create_function("new_id", 1, new_id)
            self._db.execute("update or replace sent set learner_id = new_id(learner_id)")

    def forget(self, erased_among: Callable[[Iterable[str]], set[str]]) -> None:
        with self._db:
            for table in ("sent", "planned", "qualified"):
                erased = erased_among(row[0] for row in self._db.execute(f"select distinct learner_id from {table}"))
                self._db.create_function("is_erased", 1, erased.__contains__)
                self._db.execute(f"delete from {table} where is_erased(learner_id)")

    def _read(self, rows: str, schema: pl.Schema) -> pl.DataFrame:
        found = self._db.execute(f"select {', '.join(schema)} from {rows} order by rowid").fetchall()
        times = {name: kind for name, kind in schema.items() if isinstance(kind, pl.Date | pl.Datetime)}
        stored = pl.DataFrame(found, {**schema, **dict.fromkeys(times, pl.String)}, orient="row")
        return stored.with_columns(pl.col(name).str.strptime(kind) for name, kind in times.items())

    def _add(self, table: str, rows: pl.DataFrame, schema: pl.Schema, on_conflict: str) -> None:
        values = rows.select(schema.names()).with_columns(pl.selectors.temporal().cast(pl.String)).rows()
        places = ", ".join(["?"] * len(schema))
        with self._db:
            self._db.executemany(f"insert into {table} values ({places}) on conflict do {on_conflict}", values)


@contextmanager
def open_ledger(home: Home) -> Iterator[Ledger]:
    home.mail.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home.mail / "ledger.sqlite", timeout=60)) as db:
        db.executescript(f"pragma secure_delete = on; {SCHEMA}")
        yield Ledger(db)


def erase(home: Home, erased_among: Callable[[Iterable[str]], set[str]]) -> None:
    """Remove learners from the ledger, and their ids from the refusals. The next plan writes the outbox again."""
    shutil.rmtree(home.outbox, ignore_errors=True)
    # A `send` that is under way could enter them again.
    with home.lock("send"), open_ledger(home) as ledger:
        ledger.forget(erased_among)
    with updating_refusals(home) as refusals:
        refusals.forget(erased_among(refusals.rows["refused_by"].drop_nulls().unique()))
