"""What DATA says at this moment about whom to write to. It is read as a run reads it, and nothing of it is kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from learnloop.home import Home
from learnloop.home.erasures import Erasures, read_erasures
from learnloop.intake.load import with_requests
from learnloop.intake.merging.tables import Builder, Loaded
from learnloop.intake.sources.discovery import Folder
from learnloop.intake.sources.opening import open_data
from learnloop.intake.values.value_parser import ValueParser, Vote
from learnloop.settings import Settings
from learnloop.settings.schema import TABLES, InputTable
from learnloop.util.frames import scan

# No row is rejected, so a fault elsewhere in its row cannot hide a refusal.
ANSWERS = InputTable(
    "learners",
    {"learner_id": "text"},
    dict.fromkeys(["household_id", "contact_email", "contact_allowed"], "text"),
    None,
    key=("learner_id", "contact_email"),
    keeps_bad_rows=True,
)
MESSAGES = InputTable(
    "messages",
    {"learner_id": "text"},
    {"sent_at": "time", "message_id": "text", "reason": "text", "bounced_at": "time", "unsubscribed_at": "time"},
    None,
    key=("learner_id", "sent_at"),
    keeps_bad_rows=True,
)


@dataclass(frozen=True)
class Latest:
    builder: Builder
    known_erasures: Erasures

    def is_remote(self, table: str) -> bool:
        return not isinstance(self.builder.data.of(table), Folder)

    def erasures(self) -> Erasures:
        """Those that the home knows of, and those that DATA has gained."""
        self._build_whole("erasures")
        return with_requests(self.known_erasures, TABLES["erasures"], self.builder)

    def contracts(self) -> pl.DataFrame:
        self._build_whole("contracts")
        return scan(self.builder.drafts / "contracts.parquet").collect()

    def answers(self) -> pl.DataFrame:
        """Every row of every file of `learners`, with its `answer`: yes, said_no, unreadable_answer or null."""
        rows, parser = self._rows(ANSWERS), ValueParser(Vote("dmy", "dmy"), Vote(".", "."))
        names = {1.0: "yes", 0.0: "said_no", None: None}
        answers = {
            text: names.get(parser.boolean(text), "unreadable_answer")
            for text in rows["contact_allowed"].drop_nulls().unique()
        }
        answer = pl.col("contact_allowed").replace_strict(answers, default=None, return_dtype=pl.String)
        # A row without an id keeps its answer, since no later yes could clear a doubt about it.
        is_doubtful = pl.col("is_unreadable") & pl.col("learner_id").is_not_null() & answer.ne_missing("said_no")
        return rows.with_columns(answer=pl.when(is_doubtful).then(pl.lit("unreadable_answer")).otherwise(answer))

    def messages(self) -> pl.DataFrame:
        """Every row of `messages`. One that `is_unreadable` may hide a bounce or an unsubscribe."""
        return self._rows(MESSAGES, telling=("bounced_at", "unsubscribed_at")).drop("file", "file_number")

    def _rows(self, table: InputTable, telling: tuple[str, ...] = ("contact_allowed",)) -> pl.DataFrame:
        """The rows of all the table's files. None is unreadable in a file without any of the `telling` columns."""
        parts = [part for part in self._build(table).parts if part.rows]
        files = [
            scan(self.builder.parts / str(part.rows)).select(
                *table.columns,
                pl.col("is_unreadable") & any(name in part.origins for name in telling),
                file=pl.lit(part.key),
                file_number=number,
            )
            for number, part in enumerate(parts)
        ]
        none = scan(self.builder.drafts / f"{table.name}.parquet").head(0)
        none = none.select(*table.columns, is_unreadable=False, file=pl.lit(""), file_number=0)
        return pl.concat(files or [none]).collect()

    def _build_whole(self, name: str) -> None:
        self.builder.refuse_rejections(TABLES[name], self._build(TABLES[name]))

    def _build(self, table: InputTable) -> Loaded:
        # An erased learner's rows are kept, since their refusal covers those who share their address.
        return self.builder.build(table, Erasures(salt=self.known_erasures.salt), Loaded())


@contextmanager
def reading_latest(home: Home, settings: Settings) -> Iterator[Latest]:
    with open_data(home.data(), home, settings) as data, home.scratch() as parts, home.scratch() as drafts:
        yield Latest(Builder(data, settings, parts, drafts), read_erasures(home))
