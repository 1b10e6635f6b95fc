"""The plan as files: previews to look at, and a CSV of finished messages for another mail service."""

import shutil
from datetime import date, timedelta
from html import escape
from pathlib import Path

import polars as pl

from learnloop.home import Home
from learnloop.mail.compose import Composer, planned_messages
from learnloop.mail.letter import Letter
from learnloop.mail.refusals import Refusals
from learnloop.util.files import replacing
from learnloop.util.frames import scan, write_whole
from learnloop.util.spreadsheets import as_csv, mirror_as_csv
from learnloop_ml.outreach.offers import GROUPS
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.outreach.triggers import REASONS

PREVIEWS = 20
COLUMNS = pl.Schema(
    dict.fromkeys(["message_id", "recipient", "learner_ids"], pl.String())
    | {"send_at": pl.Datetime("us")}
    | dict.fromkeys(["subject", "text", "html", "unsubscribe"], pl.String())
)


def clear_outbox(home: Home) -> None:
    shutil.rmtree(home.outbox, ignore_errors=True)


def write_outbox(home: Home, plan: pl.DataFrame, as_of: date, settings: OutreachSettings) -> pl.DataFrame:
    """Write the files, and return the CSV's rows without their bodies: one per message."""
    composer, rows = Composer(home, settings), []
    firsts: dict[tuple[str, str, bool], Letter] = {}
    others: list[Letter] = []
    for message in planned_messages(plan):
        letter = composer.compose(message)
        rows.append(vars(letter) | {"learner_ids": " ".join(message["learner_id"]), "send_at": message["send_at"][0]})
        # The previews begin with one message of each kind.
        kind = (min(message["reason"], key=list(REASONS).index), message["audience"][0], len(message) > 1)
        if firsts.setdefault(kind, letter) is not letter and len(others) < PREVIEWS:
            others.append(letter)
    messages = pl.DataFrame([{name: row[name] for name in COLUMNS} for row in rows], COLUMNS)

    with home.scratch() as scratch:
        (folder := scratch / "outbox").mkdir()
        for number, letter in enumerate([*firsts.values(), *others][: max(PREVIEWS, len(firsts))], 1):
            _write_preview(letter, folder / f"preview_{number:02}")
        for reason in REASONS.keys() - {kind[0] for kind in firsts}:
            _write_preview(composer.compose(sample(reason, as_of, settings)), folder / f"sample_{reason}")
        (folder / "messages.csv").write_bytes(as_csv(messages))
        home.outbox.parent.mkdir(exist_ok=True)
        folder.replace(home.outbox)
    return messages.drop("text", "html", "unsubscribe")


def sample(reason: str, as_of: date, settings: OutreachSettings) -> pl.DataFrame:
    """A made-up row of the plan, to show a reason that nobody has today."""
    item = {"content_id": "sample", "title": "A sample lesson", "url": None, "reason": "Popular with other learners"}
    unknown = dict.fromkeys(["told_apart_by", "birth_order", "display_name", "program", "country", "auto_renew"])
    row = unknown | {
        "message_id": "sample",
        "recipient": "reader@sample.invalid",
        "mailbox": "reader@sample.invalid",
        "reason": reason,
        "audience": "parent" if settings.reader == "parent" else "learner",
        "siblings": 0,
        "signed_up_on": as_of,
        "deadline": as_of + timedelta(settings.trial_notice_days),
        "recommendations": [item | dict.fromkeys(GROUPS, 0.5)],
    }
    return pl.DataFrame([row])


def withdraw_refused(home: Home, refusals: Refusals) -> None:
    """Take those who have refused since the plan out of what other services pick up, in case no new plan follows."""
    if not (plan_file := home.outputs / "contact_plan.parquet").exists():
        return
    plan = scan(plan_file).drop_nulls("message_id").collect()
    if "mailbox" not in plan:  # Release 0.2.0 wrote it.
        plan = plan.with_columns(mailbox="recipient")
    refused = plan.filter(refusals.suppressions(plan).is_not_null())["message_id"]
    if refused.is_empty():
        return
    is_refused = pl.col("message_id").is_in(refused.implode())
    for path in (home.outputs / "crm_messages.parquet", home.outputs / "outbox.parquet"):
        if path.exists():
            write_whole(scan(path).remove(is_refused).collect(), path)
    mirror_as_csv(home.outputs / "crm_messages.parquet")
    if (path := home.outbox / "messages.csv").exists():
        with replacing(path) as draft:
            pl.read_csv(path.read_bytes(), infer_schema=False).remove(is_refused).write_csv(draft, include_bom=True)


def _write_preview(letter: Letter, path: Path) -> None:
    headers = "".join(f"{name}: {value}\n" for name, value in letter.headers().items())
    path.with_suffix(".txt").write_text(f"{headers}\n{letter.text}", encoding="utf-8")
    shown = f'<pre style="font-size:12px;white-space:pre-wrap;overflow-wrap:anywhere">{escape(headers)}</pre>'
    # A team's template may have no <body>, and then the headers come first.
    start = letter.html.find(">", letter.html.find("<body")) + 1 if "<body" in letter.html else 0
    path.with_suffix(".html").write_text(letter.html[:start] + shown + letter.html[start:], encoding="utf-8")
