"""The plan as files: previews to look at, and a CSV for sending through another service."""

import shutil

import polars as pl

from learnloop.home import Home
from learnloop.mail.compose import compose, planned_messages
from learnloop_ml.outreach.settings import OutreachSettings

PREVIEWS = 20
COLUMNS = pl.Schema(
    dict.fromkeys(["message_id", "recipient", "learner_ids"], pl.String())
    | {"send_at": pl.Datetime("us")}
    | dict.fromkeys(["subject", "text", "html"], pl.String())
)


def clear_outbox(home: Home) -> None:
    shutil.rmtree(home.outbox, ignore_errors=True)


def write_outbox(home: Home, plan: pl.DataFrame, settings: OutreachSettings) -> pl.DataFrame:
    """Write the files, and return the CSV's rows: one per message."""
    rows = []
    with home.scratch() as scratch:
        (folder := scratch / "outbox").mkdir()
        for number, message in enumerate(planned_messages(plan), 1):
            letter = compose(message, settings)
            if number <= PREVIEWS:
                (folder / f"preview_{number:02}.html").write_text(letter.html, encoding="utf-8")
                (folder / f"preview_{number:02}.txt").write_text(letter.text, encoding="utf-8")
            rows.append(
                vars(letter) | {"learner_ids": " ".join(message["learner_id"]), "send_at": message["send_at"][0]}
            )
        messages = pl.DataFrame(rows, COLUMNS)
        # A spreadsheet runs a cell that starts with one of these, unless a quote comes first.
        inert = messages.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"))
        inert.write_csv(folder / "messages.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ", include_bom=True)
        home.outbox.parent.mkdir(exist_ok=True)
        folder.replace(home.outbox)
    return messages.drop("text", "html")
