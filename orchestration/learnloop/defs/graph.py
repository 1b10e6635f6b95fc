"""All assets of a home."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from learnloop import areas as declared
from learnloop.dbt.project import Project
from learnloop.defs import raw
from learnloop.defs.catalogue import Catalogue
from learnloop.defs.dbt_models import LAYERS, dbt_layers
from learnloop.defs.events import tracked
from learnloop.defs.fits import fit_asset
from learnloop.defs.partitions import cohort_ranges
from learnloop.defs.publish import PUBLISH, PUBLISH_TITLE, publish_asset
from learnloop.defs.tables import step_asset
from learnloop.defs.workspace import Workspace
from learnloop.home import Home
from learnloop.home.reader import currency_of, reader
from learnloop.home.runs import end_run
from learnloop.home.serving import serve_tables
from learnloop.home.status import Status
from learnloop.report.keeping import post_notice
from learnloop.report.page import publish_report
from learnloop.settings import Settings
from learnloop.steps import Area, Fit

REPORT = dg.AssetKey("report")
REPORT_TITLE = "The report"


class Graph:
    def __init__(self, home: Home, settings: Settings) -> None:
        project, ranges = Project(home, settings), cohort_ranges(home)
        areas = declared.load_areas()
        self.catalogue = Catalogue(project, areas)
        steps = self.catalogue.steps.values()
        self.base, self.cohorts, shared = dbt_layers(self.catalogue, ranges)
        self.assets = [raw.raw_tables(self.catalogue, settings.intake.tables(), self.steps)]
        self.assets += [self.base, self.cohorts, shared]
        self.assets += [
            fit_asset(step, self.catalogue) if isinstance(step, Fit) else step_asset(step, self.catalogue, ranges)
            for step in steps
        ]
        self._before_report = {asset.op.name for asset in self.assets}
        self.assets.append(publish_asset(self.catalogue, _unread(self.assets)))
        self.assets.append(_report(self.catalogue, areas))
        self.first = {*self.assets[0].keys, *self.base.keys}
        """The assets that find the cohorts."""
        self.by_cohort = {key for asset in self.assets if asset.partitions_def for key in asset.keys}
        self.step_of = {key: asset.op.name for asset in self.assets for key in asset.keys}
        self._parents = {key: parents for asset in self.assets for key, parents in asset.asset_deps.items()}

    def keys(self, areas: Sequence[str] = ()) -> set[dg.AssetKey]:
        """The assets of these areas with what they depend on, or else all."""
        if not areas:
            return set(self.step_of)
        base = [key for key, group in self.base.group_names_by_key.items() if group == "features"]
        wanted = dg.AssetSelection.groups(*areas) | dg.AssetSelection.assets(*base)
        return {*wanted.upstream().required_multi_asset_neighbors().resolve(self.assets), PUBLISH, REPORT}

    def steps(self, areas: Sequence[str] = ()) -> set[str]:
        """The steps that make a run of these areas good. Publishing and the report follow that verdict."""
        return {self.step_of[key] for key in self.keys(areas)} & self._before_report

    def needs(self, key: dg.AssetKey) -> set[dg.AssetKey]:
        """What an asset cannot be made without."""
        if step := self.catalogue.steps.get(self.step_of[key]):
            return {dg.AssetKey(name) for name in step.reads}
        return set() if key in (PUBLISH, REPORT) else set(self._parents[key])

    def blank_status(self, name: str) -> Status:
        if step := self.catalogue.steps.get(name):
            return Status(name=name, title=step.title, area=self.catalogue.areas[name])
        others = {
            "intake": (raw.TITLE, "intake"),
            "publish": (PUBLISH_TITLE, "report"),
            "report": (REPORT_TITLE, "report"),
        }
        title, area = others.get(name) or (LAYERS[name], "features")
        return Status(name=name, title=title, area=area)


def _unread(assets: Sequence[dg.AssetsDefinition]) -> set[dg.AssetKey]:
    """What follows these assets follows all."""
    read = {parent for asset in assets for parents in asset.asset_deps.values() for parent in parents}
    return {key for asset in assets for key in asset.keys} - read


def _report(catalogue: Catalogue, areas: Mapping[str, Area]) -> dg.AssetsDefinition:
    def work(workspace: Workspace, status: Status) -> Iterator[Any]:
        home = workspace.home()
        run = end_run(home, step_in_hand=status.name).last
        if workspace.locate(catalogue, status).as_of is None or (run and not run.as_of and home.report.exists()):
            status.state, status.reason = "skipped", "no new input has been read"
        else:
            store, settings = workspace.open(catalogue)
            serve_tables(store, currency_of(reader(store)))
            if not publish_report(store, areas, settings):
                status.state, status.reason = "skipped", "the last one is more complete, and was kept"
        post_notice(home)
        skipped = {"skipped": status.reason} if status.reason else {}
        yield dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(home.report), **skipped})

    # The priority keeps it last in a run that leaves out the assets that it follows.
    @dg.asset(
        key=REPORT,
        op_tags={"dagster/priority": -2},
        description="The findings, the diagnostics of every model, and the tables that the pages serve.",
        group_name="report",
        deps=[PUBLISH],
    )
    def report(workspace: Workspace) -> Iterator[Any]:
        yield from tracked(
            workspace, catalogue, "report", REPORT_TITLE, "report", lambda status: work(workspace, status)
        )

    return report
