"""`report.html`: one file that opens offline and names no learner."""

import json
from collections.abc import Mapping, Sequence

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from learnloop.home.status import Status, read_statuses
from learnloop.home.store import Store
from learnloop.report.comparisons import scored, verdict
from learnloop.report.headlines import changes, headlines, outreach_effect
from learnloop.report.reader import reader
from learnloop.steps import Area
from learnloop.util.files import write_text
from learnloop.util.frames import scan
from learnloop.util.wording import sentence, words

MOST_ROWS = 25


def write_report(store: Store, areas: Mapping[str, Area]) -> None:
    """Show the results for the as-of day. What is left from another day, or from other data, stays out."""
    read, manifest = reader(store), store.manifest

    def intake_table(name: str) -> pl.DataFrame:
        path = store.path(name, is_output=True)
        return scan(path).collect() if path.exists() else pl.DataFrame(schema=["table", "reason"])

    statuses = [status for status in read_statuses(store.home) if status.describes(store)]
    leading = [step for area in areas.values() for step in area.leading_steps]
    statuses.sort(key=lambda status: _place(status, leading))
    files, rejected = intake_table("intake_files"), intake_table("rejected_rows")
    templates = Environment(
        loader=PackageLoader("learnloop.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(sentence=sentence, verdict=verdict, scored=scored, words=words, from_json=json.loads)
    page = templates.get_template("report.html").render(
        as_of=manifest.as_of,
        headlines=headlines(read),
        changes=changes(read, manifest.as_of),
        outreach=outreach_effect(read),
        statuses=statuses,
        areas={name: area.title for name, area in areas.items()},
        files=files.head(MOST_ROWS).to_dicts(),
        more_files=max(len(files) - MOST_ROWS, 0),
        rejections=rejected.group_by("table", "reason")
        .len()
        .sort("len", "table", "reason", descending=True)
        .head(MOST_ROWS)
        .rows(),
        plotly=get_plotlyjs(),
    )
    write_text(store.home.report, page)


def _place(status: Status, leading: Sequence[str]) -> tuple[int, bool, str]:
    """Among the rest, findings come before the comparisons of models that led to them."""
    rank = leading.index(status.name) if status.name in leading else len(leading)
    return rank, status.comparison is not None, status.name
