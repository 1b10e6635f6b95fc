"""Keeps the last good report through a bad night, under a notice of what went wrong."""

import re
from collections.abc import Callable, Set
from contextlib import suppress
from datetime import UTC, date, datetime
from html import escape
from pathlib import Path

from pydantic import BaseModel, ValidationError

from learnloop.home import Home
from learnloop.home.runs import Runs, read_runs
from learnloop.home.status import read_statuses
from learnloop.home.store import Store
from learnloop.util.clock import ago, moment
from learnloop.util.files import write_text

NOTICE_PLACE = re.compile(r'(<body\b[^>]*>)(<aside id="notice".*?</aside>)?', re.DOTALL)
NOTICE_STYLE = "padding: .5em 1.5em; background: #fff3cd; color: #4d3800; border-bottom: 3px solid #d99a00"


class Edition(BaseModel):
    """What `report.html` shows."""

    as_of: date
    written_at: datetime
    parts: set[str]
    """The steps that had answered, and the tables that were current."""
    failed_topics: set[str] = set()
    notice: list[str] = []


def read_edition(home: Home) -> Edition | None:
    with suppress(FileNotFoundError, ValidationError):
        if home.report.exists():
            return Edition.model_validate_json(home.report_record.read_bytes())
    return None


def replace_if_as_complete(store: Store, write: Callable[[], None], failed_topics: Set[str] = frozenset()) -> bool:
    """Call `write`, unless the report that it would replace shows something that the new one would lack."""
    home, nodes = store.home, store.versions.nodes
    statuses = read_statuses(home)
    parts = {name for name in nodes if store.is_current(name)}
    parts |= {
        each.name for each in statuses if each.state != "failed" and not each.blocked_by and each.describes(store)
    }
    with home.lock("report"):
        last, run = read_edition(home), read_runs(home).last
        if last and run and run.was_good and run.state == "failed" and last.written_at > run.started_at:
            # A backfill has failed since, and brought nothing new.
            is_as_complete = False
        elif last:
            # A table or a step that has left the project is not missed.
            is_as_complete = last.parts & nodes.keys() <= parts and failed_topics <= last.failed_topics
        else:
            is_as_complete = not home.report.exists() or bool(run and run.state == "good")
        if is_as_complete:
            write()
            now, failed = datetime.now(UTC), set(failed_topics)
            edition = Edition(as_of=store.manifest.as_of, written_at=now, parts=parts, failed_topics=failed)
            write_text(home.report_record, edition.model_dump_json())
    return is_as_complete


def notice_lines(home: Home) -> list[str]:
    """What a reader must know before the figures: what went wrong, and how old they are. Empty when all is well."""
    runs, edition = read_runs(home), read_edition(home)
    lines = _trouble(runs, edition)
    if lines and edition:
        made = f"{moment(edition.written_at)}, {ago(edition.written_at, in_days=True)}"
        lines.append(f"The figures below are as of {edition.as_of}, and were made on {made}.")
    return lines


def post_notice(home: Home) -> None:
    """Put the notice at the top of both of the report's pages, or take it away."""
    with home.lock("report"):
        lines, edition = notice_lines(home), read_edition(home)
        if not home.report.exists() or (edition and edition.notice == lines):
            return
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
        notice = f'<aside id="notice" role="alert" style="{NOTICE_STYLE}">{paragraphs}</aside>' if lines else ""
        for path in filter(Path.exists, [home.report, home.diagnostics]):
            page = path.read_text("utf-8", errors="replace")
            write_text(path, NOTICE_PLACE.sub(lambda found: found[1] + notice, page, count=1))
        if edition:
            write_text(home.report_record, edition.model_copy(update={"notice": lines}).model_dump_json())


def _trouble(runs: Runs, edition: Edition | None) -> list[str]:
    if (run := runs.last) is None:
        return []
    if run.ended_at is None:
        return edition.notice[:-1] if edition else []
    if run.state != "good":
        return [run.outcome, *run.problems]
    if edition and edition.written_at < run.started_at:
        return [f"The last run, as of {run.as_of}, made only a part of this report, so the fuller one was kept."]
    if runs.is_look_back:
        return [f"This is a look back. The newest day that the home has been run for is {runs.newest_as_of}."]
    return []
