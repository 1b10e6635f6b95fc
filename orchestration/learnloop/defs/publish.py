"""Publishing as an asset. It runs after a failure too, since erasures must reach what was published before."""

from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg

from learnloop.defs.catalogue import Catalogue
from learnloop.defs.events import tracked
from learnloop.defs.workspace import Workspace
from learnloop.home.runs import end_run
from learnloop.home.status import Status
from learnloop.home.store import Store
from learnloop.intake.audit.accounts import ACCOUNTS
from learnloop.publish.destinations import destinations, update_destinations
from learnloop.publish.outputs import Output, Release
from learnloop.publish.views import write_views
from learnloop.steps import Step, Table

PUBLISH = dg.AssetKey("publish")
PUBLISH_TITLE = "Publishing"


def publish_asset(catalogue: Catalogue, deps: Collection[dg.AssetKey]) -> dg.AssetsDefinition:
    def work(workspace: Workspace, status: Status) -> Iterator[Any]:
        home, tables = workspace.home(), declared_tables(catalogue)
        write_views(home, {table.name: (table.description, table.descriptions) for table in tables})
        if workspace.publish and destinations():
            reason = end_run(home, step_in_hand=status.name).why_not_to_act()
            release = None if reason else _release(workspace.open(catalogue)[0], tables)
            outcome = update_destinations(home, workspace.settings().connections, release)
            if release:
                status.notes = [f"{len(release.outputs)} outputs are in {place}." for place in outcome.published]
            if reason or outcome.withheld:
                status.state, status.reason = "skipped", reason or outcome.withheld[0]
        facts = {"skipped": status.reason} if status.reason else {}
        yield dg.MaterializeResult(metadata={"published": " ".join(status.notes), **facts})

    # The priority keeps it after the other steps in a run that leaves out those that it follows.
    @dg.asset(
        key=PUBLISH,
        op_tags={"dagster/priority": -1},
        description="The home's DuckDB views, and the outputs in the places that LEARNLOOP_PUBLISH_URL names.",
        group_name="report",
        kinds={"postgres", "s3", "duckdb"},
        deps=sorted(deps),
    )
    def publish(workspace: Workspace) -> Iterator[Any]:
        yield from tracked(workspace, catalogue, "publish", PUBLISH_TITLE, "report", lambda s: work(workspace, s))

    return publish


def declared_tables(catalogue: Catalogue) -> list[Table]:
    """Those of the steps, of dbt and of intake."""
    project = catalogue.project
    tables = [table for step in catalogue.steps.values() if isinstance(step, Step) for table in step.writes]
    for name in filter(project.is_published, project.models):
        description, grain = project.models[name]["description"], project.grains.get(name, [])
        columns = {column: text for column, text in project.descriptions(name).items() if text}
        tables.append(Table(name, description, grain, is_output=project.is_output(name), columns=columns))
    return [*tables, *ACCOUNTS]


def _release(store: Store, tables: list[Table]) -> Release:
    outputs, behind = [], []
    for table in (table for table in tables if table.is_output):
        path = store.path(table.name, is_output=True)
        if table not in ACCOUNTS and not store.is_ready(table.name):
            behind.append(table.name)
        elif path.exists():
            outputs.append(Output(table.name, path, table.description, table.grain, table.descriptions))
    return Release(store.manifest.as_of, outputs, behind)
