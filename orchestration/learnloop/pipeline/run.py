"""Runs the assets in this process, for the command line and the library."""

import logging
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime

import dagster as dg
from dagster._core.storage.tags import ASSET_PARTITION_RANGE_END_TAG, ASSET_PARTITION_RANGE_START_TAG

from learnloop.home import Home
from learnloop.pipeline.graph import all_assets
from learnloop.pipeline.instance import open_instance
from learnloop.pipeline.workspace import COHORTS, Workspace
from learnloop.status import Status, read_statuses, record_unnoticed_failure


def run_pipeline(
    home: Home,
    as_of: date | None = None,
    areas: Sequence[str] = (),
    overrides: Sequence[str] = (),
    on_step: Callable[[str], None] = lambda name: None,
) -> list[Status]:
    """Materialise `areas` and what they depend on, or everything. Returns what each step did."""
    started = datetime.now(UTC)
    assets = all_assets(home)
    workspace = Workspace(root=str(home.root), as_of=as_of.isoformat() if as_of else None, overrides=list(overrides))
    wanted = dg.AssetSelection.groups(*areas).upstream() if areas else dg.AssetSelection.all()
    # Cohorts are found from the data, so a first run finds them and a second one builds their range.
    first = dg.AssetSelection.groups("intake") | dg.AssetSelection.assets(*assets[1].keys)

    with open_instance(home) as instance:

        def materialise(name: str, selection: dg.AssetSelection, tags: dict[str, str]) -> bool:
            definitions = dg.Definitions(
                assets,
                jobs=[dg.define_asset_job(name, selection)],
                resources={"workspace": workspace},
                loggers={"console": _step_announcer(on_step)},
            )
            result = definitions.resolve_job_def(name).execute_in_process(
                {"loggers": {"console": {}}}, instance, tags=tags, raise_on_error=False
            )
            for event in result.get_step_failure_events():
                record_unnoticed_failure(home, str(event.step_key), str(event.step_failure_data.error))
            return result.success

        if materialise("find_cohorts", first, {}):
            cohorts = COHORTS.get_partition_keys(dynamic_partitions_store=instance)
            whole_range = {ASSET_PARTITION_RANGE_START_TAG: cohorts[0], ASSET_PARTITION_RANGE_END_TAG: cohorts[-1]}
            materialise("build", wanted - first, whole_range)
    return [status for status in read_statuses(home) if status.started_at >= started]


def _step_announcer(on_step: Callable[[str], None]) -> dg.LoggerDefinition:
    """Stands in for Dagster's console log, which is still kept in the instance."""

    class Announcer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            event = getattr(record, "dagster_event", None)
            if event and event.is_step_start:
                on_step(event.step_key)

    logger = logging.Logger("learnloop.steps")
    logger.addHandler(Announcer())
    return dg.LoggerDefinition(lambda _: logger)
