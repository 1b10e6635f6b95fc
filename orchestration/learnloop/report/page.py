"""The report's two files, which open offline and name no learner.

`report.html` has the findings, and `diagnostics.html` how the models and the input fared.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from plotly.offline import get_plotlyjs

from learnloop.findings import Published
from learnloop.home.status import Status, read_statuses
from learnloop.home.store import Store
from learnloop.report.comparisons import scored, verdict
from learnloop.report.keeping import replace_if_as_complete
from learnloop.report.sections import Section, find_sections
from learnloop.report.templating import templates
from learnloop.settings import Settings
from learnloop.steps import Area
from learnloop.util.files import write_text
from learnloop.util.frames import scan
from learnloop_ml.simulate.demo import PLANTED

MOST_ROWS = 25
MOST_HEADLINES = 8


def publish_report(store: Store, areas: Mapping[str, Area], settings: Settings) -> bool:
    """False if the last report is more complete, and was kept. A topic's error is raised once the rest is written."""
    topics = [topic for area in areas.values() for topic in area.topics]
    sections = find_sections(topics, Published(store, settings))
    errors = {section.title: section.error for section in sections if section.error}
    is_written = replace_if_as_complete(store, lambda: write_report(store, areas, sections), set(errors))
    for error in errors.values():
        raise error
    return is_written


def write_report(store: Store, areas: Mapping[str, Area], sections: Sequence[Section]) -> None:
    """Show the results for the as-of day. What is left from another day, or from other data, stays out."""
    home = store.home
    statuses = [status for status in read_statuses(home) if status.describes(store)]
    leading = [step for area in areas.values() for step in area.leading_steps]
    statuses.sort(key=lambda status: _place(status, leading))
    findings = [section.finding for section in sections if section.finding]

    environment = templates("learnloop.report")
    environment.filters.update(verdict=verdict, scored=scored, from_json=json.loads)
    environment.globals.update(
        as_of=store.manifest.as_of,
        planted=PLANTED if home.record().data == home.demo_data else None,
        statuses=statuses,
        plotly=get_plotlyjs(),
        **_input_tables(store),
    )
    report = environment.get_template("report.html").render(
        sections=sections,
        headlines=[headline for finding in findings for headline in finding.headlines][:MOST_HEADLINES],
        changes=[change for finding in findings for change in finding.changes],
        actions=[
            (action, section.anchor) for section in sections if section.finding for action in section.finding.actions
        ],
    )
    titles = {name: area.title for name, area in areas.items()}
    write_text(home.diagnostics, environment.get_template("diagnostics.html").render(areas=titles))
    write_text(home.report, report)


def _input_tables(store: Store) -> dict[str, Any]:
    def read(name: str) -> pl.DataFrame:
        path = store.path(name, is_output=True)
        return scan(path).collect() if path.exists() else pl.DataFrame(schema=["table", "reason"])

    files, rejected = read("intake_files"), read("rejected_rows")
    reasons = rejected.group_by("table", "reason").len().sort("len", "table", "reason", descending=True)
    return {
        "files": files.head(MOST_ROWS).to_dicts(),
        "more_files": max(len(files) - MOST_ROWS, 0),
        "rejected": sum(files["rejected"]) if len(files) else 0,
        "rejections": reasons.head(MOST_ROWS).rows(),
    }


def _place(status: Status, leading: Sequence[str]) -> tuple[int, bool, str]:
    """Among the rest, results come before the comparisons of models that led to them."""
    rank = leading.index(status.name) if status.name in leading else len(leading)
    return rank, status.comparison is not None, status.name
