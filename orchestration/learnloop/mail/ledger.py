"""Every message that was handed to a mail server. A message is written here first, so a crash cannot send it twice."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date

import polars as pl

from learnloop.home import Home

SCHEMA = """
    create table if not exists sent (
        message_id text, learner_id text, reason text, sent_on text, state text, primary key (message_id, learner_id)
    )"""


class Ledger:
    """A message is `unknown` until the server answers, then `sent` or `refused`. None of the three is tried again."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def history(self) -> pl.DataFrame:
        cursor = self._db.execute("select learner_id, message_id, sent_on, reason, state from sent")
        columns = {column[0]: pl.String for column in cursor.description}
        return pl.DataFrame(cursor.fetchall(), columns, orient="row").with_columns(pl.col("sent_on").str.to_date())

    def claim(self, message: pl.DataFrame, today: date) -> None:
        with self._db:
            rows = message.select("message_id", "learner_id", "reason", day=pl.lit(str(today))).rows()
            self._db.executemany("insert into sent values (?, ?, ?, ?, 'unknown')", rows)

    def settle(self, message_id: str, state: str) -> None:
        with self._db:
            self._db.execute("update sent set state = ? where message_id = ?", (state, message_id))

    def release(self, message_id: str) -> None:
        """Forget a message that the server is known not to have taken."""
        with self._db:
            self._db.execute("delete from sent where message_id = ?", (message_id,))

    def forget(self, is_erased: Callable[[str], bool]) -> None:
        with self._db:
            self._db.create_function("is_erased", 1, is_erased)
            self._db.execute("delete from sent where is_erased(learner_id)")


@contextmanager
def open_ledger(home: Home) -> Iterator[Ledger]:
    home.mail.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home.mail / "ledger.sqlite", timeout=60)) as db:
        db.executescript(f"pragma secure_delete = on; {SCHEMA}")
        yield Ledger(db)


def erase(home: Home, is_erased: Callable[[str], bool]) -> None:
    """Remove learners from the ledger. The outbox goes whole; the next plan writes it again."""
    shutil.rmtree(home.outbox, ignore_errors=True)
    with open_ledger(home) as ledger:
        ledger.forget(is_erased)
