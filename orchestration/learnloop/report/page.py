"""`report.html`: one file that opens offline and names no learner."""

import json

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from learnloop.files import write_text
from learnloop.frames import scan
from learnloop.intake.snapshot import Snapshot
from learnloop.report.headlines import changes, headlines, outreach_effect
from learnloop.report.reader import reader
from learnloop.status import Status, read_statuses
from learnloop.store import Store
from learnloop.wording import AREA_TITLES, scored, sentence, verdict, words

MOST_ROWS = 25
LEADING_STEPS = [
    *["assemble_retention_curves", "forecast_subscribers", "assign_types", "type_model"],
    *["score_subscribers", "renewal_model", "early_exit_model", "habit_model", "plan_choice_model", "habit_outputs"],
    *["send_time_model", "reengagement_model", "recommend", "recommender", "measure_campaign"],
]
"""Their charts open their areas, in this order."""


def write_report(store: Store, snapshot: Snapshot) -> None:
    """Show the results for the snapshot's day. What is left from another day, or from other data, stays out."""
    read = reader(store)

    def intake_table(name: str) -> pl.DataFrame:
        path = store.path(name, is_output=True)
        return scan(path).collect() if path.exists() else pl.DataFrame(schema=["table", "reason"])

    statuses = [status for status in read_statuses(store.home) if status.describes(snapshot.as_of, store.stamp)]
    statuses.sort(key=_place)
    files, rejected = intake_table("intake_files"), intake_table("rejected_rows")
    templates = Environment(
        loader=PackageLoader("learnloop.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(sentence=sentence, verdict=verdict, scored=scored, words=words, from_json=json.loads)
    page = templates.get_template("report.html").render(
        as_of=snapshot.as_of,
        headlines=headlines(read),
        changes=changes(read, snapshot.as_of),
        outreach=outreach_effect(read),
        statuses=statuses,
        areas=AREA_TITLES,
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


def _place(status: Status) -> tuple[int, bool, str]:
    """Among the rest, findings come before the comparisons of models that led to them."""
    rank = LEADING_STEPS.index(status.name) if status.name in LEADING_STEPS else len(LEADING_STEPS)
    return rank, status.comparison is not None, status.name
