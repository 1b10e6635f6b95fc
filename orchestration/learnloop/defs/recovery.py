"""What is left to do after a run. Dagster drops all that follows a failed step, even what could do without it."""

from collections.abc import Collection
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from typing import Any

import dagster as dg
from dagster import DagsterEventType as Event

from learnloop.defs.graph import REPORT, Graph
from learnloop.defs.partitions import COHORT, PARTITION_TAGS, range_tags
from learnloop.defs.publish import PUBLISH
from learnloop.defs.workspace import ROUTE, WHOLE_RUN, Workspace
from learnloop.home import Home
from learnloop.home.runs import end_run, fail_run, read_runs
from learnloop.home.status import read_status
from learnloop.util.errors import UserError

COMMAND_LINE = {ROUTE: "command line", "dagster/max_retries": "0"}
# The first run of a home, which cannot build the cohorts before it has found them.
FINDS_COHORTS = {"learnloop/stage": "finding cohorts"}
CLOSING = {PUBLISH, REPORT}
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


def remaining_assets(
    instance: dg.DagsterInstance, run_id: str, graph: Graph, workspace: Workspace, wanted: Collection[dg.AssetKey] = ()
) -> set[dg.AssetKey]:
    """What a run planned, or is `wanted` beside that, and can still be made. The rest gets a status that says why."""

    def events(*kinds: Event) -> list[dg.DagsterEvent]:
        return [entry.get_dagster_event() for entry in instance.all_logs(run_id, of_type=set(kinds))]

    planned = {*wanted, *(event.asset_key for event in events(Event.ASSET_MATERIALIZATION_PLANNED))}
    unmade = (graph.step_of.keys() & planned) - {event.asset_key for event in events(Event.ASSET_MATERIALIZATION)}
    failed = {str(event.step_key) for event in events(Event.STEP_START, Event.STEP_FAILURE)}
    failed -= {event.step_key for event in events(Event.STEP_SUCCESS)}
    errors = {event.step_key: event.step_failure_data.error for event in events(Event.STEP_FAILURE)}
    home = workspace.home()
    for name in failed:
        status, started = read_status(home, name), instance.get_run_stats(run_id).start_time or 0
        if not status or status.state != "failed" or status.started_at.timestamp() < started:
            reason = error.message.strip() if (error := errors.get(name)) else "Its process was killed."
            status = workspace.locate(graph.catalogue, graph.blank_status(name))
            status.model_copy(update={"state": "failed", "reason": reason}).save(home)

    causes = {key: graph.step_of[key] for key in unmade if graph.step_of[key] in failed}
    if "intake" in failed:
        # Even a view that reads no table is of no use then. Publishing still has erasures to carry out.
        causes = dict.fromkeys(unmade - CLOSING, "intake")
    for key in TopologicalSorter({key: graph.needs(key) for key in graph.step_of}).static_order():
        if key in unmade and key not in causes and (lost := sorted(graph.needs(key) & causes.keys())):
            causes[key] = causes[lost[0]]
    remaining = (unmade - causes.keys()) | ({REPORT} if failed - {"report"} else set())

    spoken_for = failed | {graph.step_of[key] for key in remaining}
    for name, cause in {graph.step_of[key]: cause for key, cause in causes.items()}.items():
        if name not in spoken_for:
            last, status = read_status(home, name), workspace.locate(graph.catalogue, graph.blank_status(name))
            if last and (last.as_of, last.version) == (status.as_of, status.version):
                status = last
            status.state, status.blocked_by, status.started_at, status.seconds = "skipped", cause, datetime.now(UTC), 0
            status.reason = f'it needs "{graph.blank_status(cause).title}", which failed'
            status.save(home)
    return remaining


def follow_up(instance: dg.DagsterInstance, run: dg.DagsterRun, graph: Graph, home: Home) -> dg.RunRequest | None:
    """The run that finishes one of the server's, if anything is left to do."""
    steps = instance.get_run_step_stats(run.run_id)
    if not steps:
        if run.is_failure:
            fail_run(home, _why_it_could_not_start(run, home), datetime.now(UTC))
        return None

    config = dict[str, Any](run.run_config).get("resources", {}).get("workspace", {}).get("config", {})
    workspace = Workspace(root=str(home.root), overrides=config.get("overrides", []))
    tags = {key: run.tags[key] for key in (*PARTITION_TAGS, *WHOLE_RUN) if key in run.tags}
    remaining = remaining_assets(instance, run.run_id, graph, workspace) if run.is_failure else set()
    if run.is_success and FINDS_COHORTS.items() <= run.tags.items():
        remaining = graph.keys() - graph.first
        tags |= range_tags(instance.get_dynamic_partitions(COHORT))
    if remaining - CLOSING:
        return dg.RunRequest(run.run_id, run.run_config, tags, asset_selection=sorted({*remaining, REPORT}))
    if any(step.step_key == "report" for step in steps):
        return None
    if not run.is_success:
        # Its overrides may be the cause, and describe none of the tables that there are.
        config = config | {"overrides": []}
    # A run that was terminated may have erased learners, who are still in what was published.
    closing = CLOSING if run.status == dg.DagsterRunStatus.CANCELED else {*remaining, REPORT}
    return dg.RunRequest(run.run_id, {"resources": {"workspace": {"config": config}}}, asset_selection=sorted(closing))


def _why_it_could_not_start(run: dg.DagsterRun, home: Home) -> str:
    try:
        home.settings()
    except UserError as error:
        return error.safe
    return f"Dagster could not start its run {run.run_id}, whose page says why."


def close_killed_commands(instance: dg.DagsterInstance, home: Home) -> None:
    """Call this with the home's run lock held. Until then such runs look alive, and hold a place in the queue."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED, tags={ROUTE: COMMAND_LINE[ROUTE]})):
        instance.report_run_canceled(run, "The command that started this run was killed.")
    if (last := read_runs(home).last) and last.lock == "run" and last.ended_at is None:
        end_run(home)
