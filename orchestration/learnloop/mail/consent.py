"""Turns the answers, bounces and unsubscribes of an export into refusals, and a change to yes into the end of one."""

from dataclasses import dataclass

import polars as pl

from learnloop.home import Home
from learnloop.home.erasures import Erasures
from learnloop.mail.outbox import withdraw_refused
from learnloop.mail.refusals import Refusals, updating_refusals
from learnloop.util.frames import read_or_empty, write_whole
from learnloop_ml.outreach.mailboxes import ADDRESS, with_mailboxes
from learnloop_ml.outreach.settings import OutreachSettings

KNOWN_KEYS = pl.Schema({"learner_id": pl.String, "key": pl.String})
FILES = pl.Schema({"file": pl.String})
NO_MESSAGES = pl.Schema(
    dict.fromkeys(["learner_id", "message_id", "reason"], pl.String())
    | dict.fromkeys(["sent_at", "bounced_at", "unsubscribed_at"], pl.Datetime("us"))
    | {"is_unreadable": pl.Boolean()}
).to_frame()
IS_NO = pl.col("answer").is_in(["said_no", "unreadable_answer"])
IS_NEWEST = pl.col("file_number") == pl.col("file_number").max().over("learner_id")
HAS_SAID_YES = pl.col("answer").eq_missing("yes").all().over("learner_id", "file_number")


@dataclass(frozen=True)
class Export:
    """What DATA says now, whatever the as-of day. Erased learners are still in it, since their refusals count."""

    answers: pl.DataFrame
    """Every row of every file of `learners`: `learner_id`, `household_id`, `contact_email`, and the `answer`, which is
    yes, said_no, unreadable_answer or null. `file` changes with the file; `file_number` counts from the oldest."""
    messages: pl.DataFrame
    """The input table, and `is_unreadable` for a row that may hide a bounce or an unsubscribe."""
    erasures: Erasures
    is_remote: bool = False
    """A file from a database or a bucket is known by its contents, so one that was read before can be news."""


def record_export(home: Home, export: Export, settings: OutreachSettings) -> None:
    if export.answers["answer"].count() == 0 and not home.mail.exists():
        return  # This home has nothing to do with mail.
    files_file = home.mail / "files_read.parquet"
    with home.lock("consent"):
        earlier_keys, files_read = known_keys(home), read_or_empty(files_file, FILES)
        answers = with_mailboxes(export.answers, settings)
        # A file that was read before is no news: if the newest is deleted, the yes of an older one lifts nothing.
        is_fresh = ~pl.col("file").is_in(files_read["file"].implode())
        answers = answers.with_columns(is_fresh=is_fresh, is_change_to_yes=is_fresh & IS_NEWEST & HAS_SAID_YES)

        with updating_refusals(home) as refusals:
            before = refusals.standing()
            fresh = answers.filter("is_fresh").sort("file_number", descending=True, maintain_order=True)
            fresh = fresh.with_columns(refusals.keys.of_mailboxes(fresh["mailbox"]))
            keys = _first_keys(fresh.filter("has_address"), earlier_keys, fresh)
            _lift(refusals, fresh.filter("is_change_to_yes"))
            _add_answers(refusals, _standing_noes(answers), keys)
            # A message went to the address of its day, which this export may have corrected.
            _add_events(refusals, export.messages, _first_keys(earlier_keys, keys))
            refusals.forget(export.erasures.among(refusals.rows["refused_by"].drop_nulls().unique()))

        if len(fresh):
            erased = export.erasures.among(keys["learner_id"])
            write_whole(keys.remove(pl.col("learner_id").is_in(erased)), home.mail / "known_keys.parquet")
            files = answers.select("file").unique()
            write_whole(files if export.is_remote else pl.concat([files_read, files]).unique(), files_file)
        if not refusals.standing().equals(before):
            withdraw_refused(home, refusals)


def known_keys(home: Home) -> pl.DataFrame:
    """The `key` of each learner's last address, for a refusal that comes without one."""
    return read_or_empty(home.mail / "known_keys.parquet", KNOWN_KEYS)


def consenting(export: Export, settings: OutreachSettings) -> pl.DataFrame:
    """Each learner's newest `mailbox`, and whether their newest answer `is_yes`."""
    newest = with_mailboxes(export.answers, settings).drop_nulls("learner_id").filter(IS_NEWEST)
    is_yes = HAS_SAID_YES & ~IS_NO.any().over("mailbox")
    return newest.select("learner_id", "mailbox", is_yes=is_yes).unique()


def _first_keys(*sources: pl.DataFrame) -> pl.DataFrame:
    keys = pl.concat(source.select(KNOWN_KEYS.names()) for source in sources)
    return keys.drop_nulls("learner_id").unique("learner_id", keep="first")


def _standing_noes(answers: pl.DataFrame) -> pl.DataFrame:
    """The fresh refusals that no later file takes back."""
    noes = answers.filter("is_fresh", IS_NO).with_row_index()
    is_same_reader = ~pl.col("has_address") | (pl.col("mailbox") == pl.col("mailbox_yes"))
    taken_back = noes.join(answers.filter(HAS_SAID_YES), on="learner_id", suffix="_yes").filter(
        pl.col("file_number_yes") > pl.col("file_number"), is_same_reader
    )
    return noes.join(taken_back, on="index", how="anti")


def _lift(refusals: Refusals, yeses: pl.DataFrame) -> None:
    """A yes ends the learner's own no, but not at an address that they have left: its reader may be another."""
    cause, by = pl.col("cause"), pl.col("refused_by")
    noes = refusals.rows.filter(cause.is_in(["said_no", "unreadable_answer"]))
    yeses = yeses.join(noes, left_on="learner_id", right_on="refused_by", how="semi")
    own_keys = yeses.select("learner_id", refusals.keys.of_learners(yeses["learner_id"]))
    pairs = pl.concat([yeses.select("learner_id", "key"), own_keys]).select(refused_by="learner_id", key="key")
    changed = noes.filter(cause="said_no").join(pairs, on=["refused_by", "key"], how="semi")

    is_changed = pl.concat_str("key", by).is_in((changed["key"] + changed["refused_by"]).implode())
    refusals.lift((cause == "said_no") & is_changed)
    refusals.lift((cause == "unreadable_answer") & by.is_in(yeses["learner_id"].implode()))
    # A yes that has stood all along says nothing of an unsubscribe. One that follows a no does.
    refusals.lift((cause == "unsubscribed") & by.is_in(changed["refused_by"].implode()))


def _add_answers(refusals: Refusals, noes: pl.DataFrame, keys: pl.DataFrame) -> None:
    noes = noes.with_columns(refused_by="learner_id", cause="answer")
    # A cell such as "Mum <mum@example.com>" gets no mail, but still says who refuses it.
    named = noes.with_columns(mailbox=pl.col("recipient").str.extract_all(ADDRESS)).explode("mailbox")
    refusals.add(named.with_columns(refusals.keys.of_mailboxes(named["mailbox"])))
    # Some systems blank the address of whoever opts out.
    refusals.add(noes.remove("has_address").join(keys, on="learner_id"))
    refusals.add(noes.with_columns(refusals.keys.of_learners(noes["learner_id"])))


def _add_events(refusals: Refusals, messages: pl.DataFrame, keys: pl.DataFrame) -> None:
    def events(cause: str, column: str) -> pl.DataFrame:
        rows = messages.drop_nulls(column).select(
            refused_by="learner_id", cause=pl.lit(cause), event=pl.col(column).cast(pl.String)
        )
        return rows.unique().join(refusals.rows, on=rows.columns, how="anti")

    # An unreadable row holds mail back only until it is mended.
    refusals.lift(pl.col("cause") == "unreadable_message")
    unreadable = messages.filter("is_unreadable").select(refused_by="learner_id", cause=pl.lit("unreadable_message"))
    bounces, unsubscribes = events("bounced", "bounced_at"), events("unsubscribed", "unsubscribed_at")
    for rows in (bounces, unsubscribes, unreadable):
        refusals.add(rows.join(keys, left_on="refused_by", right_on="learner_id"))
    refusals.add(unsubscribes.with_columns(refusals.keys.of_learners(unsubscribes["refused_by"])))
