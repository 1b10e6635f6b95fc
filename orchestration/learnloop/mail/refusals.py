"""The record of who must not be written to. It holds no address, and outlasts the rows that it came from."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from learnloop.home import Home
from learnloop.mail.keys import Keys
from learnloop.util.frames import read_or_empty, write_whole

REFUSALS = pl.Schema(dict.fromkeys(["key", "refused_by", "cause", "event"], pl.String()) | {"is_lifted": pl.Boolean()})
"""`refused_by` is a learner's id, until they are erased. `event` tells one bounce or unsubscribe from the next."""
SUPPRESSIONS = {
    "said_no": "address_opted_out",
    "unreadable_answer": "address_opted_out",
    "unsubscribed": "unsubscribed",
    "unreadable_message": "unsubscribed",
    "operator": "unsubscribed",
    "bounced": "bounced",
}
"""What each cause is called in the contact plan."""


class Refusals:
    def __init__(self, home: Home) -> None:
        self.keys = Keys(home)
        self.rows = read_or_empty(home.mail / "refusals.parquet", REFUSALS)

    def standing(self) -> pl.DataFrame:
        return self.rows.remove("is_lifted")

    def suppressions(self, contacts: pl.DataFrame) -> pl.Series:
        """For rows of `learner_id` and `mailbox`: why each must get nothing, or null."""
        causes = self.standing().group_by("key").agg(pl.col("cause").replace(SUPPRESSIONS).min())

        def found(keys: pl.Series) -> pl.Series:
            return keys.to_frame().join(causes, on="key", how="left", maintain_order="left")["cause"]

        by_mailbox = found(self.keys.of_mailboxes(contacts["mailbox"]))
        return by_mailbox.fill_null(found(self.keys.of_learners(contacts["learner_id"])))

    def add(self, rows: pl.DataFrame) -> None:
        """Rows of `key` and `cause`, and `refused_by` and `event` where known. A lifted event stays lifted."""
        added = rows.select(pl.selectors.by_name(*REFUSALS, require_all=False), is_lifted=False).drop_nulls("key")
        self.rows = pl.concat([self.rows, added], how="diagonal_relaxed")
        self._drop_repeats()

    def lift(self, which: pl.Expr) -> None:
        """An event is marked and not deleted, since the log goes on showing it."""
        lifted = self.rows.with_columns(is_lifted=pl.col("is_lifted") | which.fill_null(False))
        self.rows = lifted.remove(pl.col("is_lifted") & pl.col("event").is_null())

    def forget(self, erased: set[str]) -> None:
        """Keep the refusals of erased learners, without their ids."""
        self.rows = self.rows.with_columns(refused_by=pl.when(~pl.col("refused_by").is_in(erased)).then("refused_by"))
        self._drop_repeats()

    def _drop_repeats(self) -> None:
        self.rows = self.rows.unique(["key", "refused_by", "cause", "event"], keep="first", maintain_order=True)


@contextmanager
def updating_refusals(home: Home) -> Iterator[Refusals]:
    """Give the record to change, and save it if the block succeeds."""
    with home.lock("refusals"):
        refusals = Refusals(home)
        before = refusals.rows
        yield refusals
        if not refusals.rows.equals(before):
            write_whole(refusals.rows, home.mail / "refusals.parquet")
