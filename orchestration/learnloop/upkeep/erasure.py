"""Takes erased learners out of all that the home holds."""

import re
import shutil
from pathlib import Path

from learnloop.home import Home
from learnloop.home.erasures import read_erasures
from learnloop.home.status import read_statuses
from learnloop.mail import ledger
from learnloop.upkeep.pruning import drafts
from learnloop.util.files import write_text
from learnloop.util.learner_rows import ErasedAmong, erase_rows
from learnloop.util.spreadsheets import mirror_as_csv


def erase(home: Home, with_input: bool = False) -> None:
    """Take the erased learners out of every table, and delete the pages that may name them.

    Intake leaves them out of the input that it loads. When it has failed, `with_input` cleans what it loaded before.
    Once they have left the raw tables nothing brings them back, so later runs need not look again.
    """
    erasures, done = read_erasures(home), home.versions / "erasures.done"
    if not erasures or (done.exists() and done.read_text() == erasures.digest):
        return
    erased_among = erasures.among
    for backtest in home.backtests.glob("[0-9]*"):
        # One that was killed still has its copy of the logs.
        for name in ("raw", "intake", "scratch", "mail"):
            shutil.rmtree(backtest / name, ignore_errors=True)
        _erase_from(Home(backtest), erased_among, [backtest])
    _erase_from(home, erased_among, [home.outputs, home.features, home.history, home.baseline, home.serving, home.mail])
    if with_input:
        # The files' cached rows have accounts that must add up, so they are read again instead.
        shutil.rmtree(home.root / "intake", ignore_errors=True)
        for path in home.raw.rglob("*.parquet"):
            erase_rows(path, erased_among)
    if home.mail.exists():
        ledger.erase(home, erased_among)
    write_text(done, erasures.digest)


def _erase_from(home: Home, erased_among: ErasedAmong, folders: list[Path]) -> None:
    # The outbox names all the learners of a message in one text. The next plan writes it again.
    # A plain `dbt build` makes its database again.
    # The report names no learner and stays, unless 0.2.0 wrote it, which showed error messages in full.
    if not home.report_record.exists():
        home.report.unlink(missing_ok=True)
    for path in [home.outputs / "outbox.parquet", *home.dbt.glob("dev.duckdb*"), *drafts(home)]:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
    for path in [path for folder in folders for path in folder.rglob("*.parquet")]:
        erase_rows(path, erased_among)
    for path in [*home.outputs.glob("*.csv"), *home.root.glob("days/*/*.csv")]:
        mirror_as_csv(path.with_suffix(".parquet"))

    def names_one(text: str) -> bool:
        quoted = re.findall(r"""(?<=['"])[^'"]+(?=['"])""", text)
        return bool(
            erased_among({*quoted, *re.findall(r"\w+", text), *(word.strip(".,:;()") for word in text.split())})
        )

    for status in read_statuses(home):
        kept = [note for note in status.notes if not names_one(note)]
        if kept != status.notes or names_one(status.reason):
            status.notes = kept
            status.reason = "the message named an erased learner" if names_one(status.reason) else status.reason
            status.save(home)
