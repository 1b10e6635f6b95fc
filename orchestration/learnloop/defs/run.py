"""Runs the assets in this process, for the command line and the library."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from itertools import count

import dagster as dg
import sqlalchemy as sa
from dagster._core.errors import DagsterExecutionInterruptedError
from filelock import Timeout

from learnloop.defs.graph import Graph
from learnloop.defs.instance import open_instance
from learnloop.defs.partitions import COHORT, range_tags
from learnloop.defs.recovery import COMMAND_LINE, close_killed_commands, remaining_assets
from learnloop.defs.workspace import WHOLE_RUN, Workspace
from learnloop.home import Home
from learnloop.home.runs import end_run
from learnloop.home.status import Status, read_statuses
from learnloop.registry.address import has_store
from learnloop.registry.store import is_quick_to_create
from learnloop.report.keeping import post_notice
from learnloop.upkeep.damage import discard_damaged_tables, refuse_damaged_records
from learnloop.util.errors import UserError


def run_pipeline(
    home: Home,
    as_of: date | None = None,
    areas: Sequence[str] = (),
    overrides: Sequence[str] = (),
    on_step: Callable[[str], None] = lambda title: None,
    retrain: bool = True,
    accept_input: bool = False,
    publish: bool = True,
) -> list[Status]:
    """Materialise `areas` and what they depend on, or everything. Returns what each step did.

    Without `retrain`, the champions score the new day, and only what has no model is trained.
    `accept_input` lets through what the audit of the input would stop.
    Without `publish`, the results stay in the home whatever LEARNLOOP_PUBLISH_URL says.
    """
    day = as_of.isoformat() if as_of else None
    workspace = Workspace(
        root=str(home.root),
        as_of=day,
        overrides=list(overrides),
        retrain=retrain,
        accept_input=accept_input,
        publish=publish,
        areas=list(areas),
    )
    refuse_damaged_records(home)
    with (
        _explaining_a_full_disk(home),
        _confined(home),
        _store_in_the_making(home, set(areas) != {"features"}),
        open_instance(home, workspace.settings()) as instance,
        _turn(home, instance, on_step),
        _judged(home),
    ):
        # Intake does so too, but the assets cannot be defined without the table of cohorts.
        discard_damaged_tables(home)
        started, graph = datetime.now(UTC), Graph(home, workspace.settings())
        announcer = _step_announcer(lambda name: on_step(graph.blank_status(name).title))
        # Cohorts are found from the data, so a first run finds them and a second one builds their range.
        waiting = graph.keys(areas)
        keys = waiting & graph.first
        while keys:
            job = dg.define_asset_job("run", dg.AssetSelection.assets(*keys))
            definitions = dg.Definitions(
                graph.assets, jobs=[job], resources={"workspace": workspace}, loggers={"console": announcer}
            )
            cohorts = range_tags(instance.get_dynamic_partitions(COHORT)) if keys & graph.by_cohort else {}
            result = definitions.resolve_job_def("run").execute_in_process(
                {"loggers": {"console": {}}}, instance, tags=COMMAND_LINE | WHOLE_RUN | cohorts, raise_on_error=False
            )
            if any(map(_is_interruption, result.all_events)):
                raise KeyboardInterrupt
            if not (result.success or result.get_failed_step_keys()):
                raise RuntimeError(f"Dagster could not finish the run: {result.get_run_failure_event().message}")
            keys = waiting = remaining_assets(instance, result.run_id, graph, workspace, waiting)
        return [status for status in read_statuses(home) if status.started_at >= started]


def _is_interruption(event: dg.DagsterEvent) -> bool:
    error = getattr(event.event_specific_data, "error", None)
    return bool(error and error.cls_name in (DagsterExecutionInterruptedError.__name__, KeyboardInterrupt.__name__))


@contextmanager
def _turn(home: Home, instance: dg.DagsterInstance, say: Callable[[str], None]) -> Iterator[None]:
    """Wait for any other command on this home, and for the runs of its server."""
    lock, started = home.lock("run"), dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])
    for attempt in count():
        with suppress(Timeout):
            lock.acquire(timeout=1)
            close_killed_commands(instance, home)
            if not (instance.get_runs_count(started) and home.is_served()):
                break
            lock.release()
        if not attempt:
            say("Waiting for another run on this home")
        time.sleep(1)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _judged(home: Home) -> Iterator[None]:
    """The report's step gives the verdict, but a run may be interrupted before it, or fail in it or after it."""
    try:
        yield
    finally:
        # A disk that is full must not hide the error that says so.
        with suppress(OSError):
            end_run(home)
            post_notice(home)


@contextmanager
def _explaining_a_full_disk(home: Home) -> Iterator[None]:
    """Dagster's own databases are often the first to find out."""
    try:
        yield
    except sa.exc.OperationalError as error:
        raise UserError(
            f"The records in {home.root} cannot be written: {error.orig}. The outputs are whole."
        ) from error


@contextmanager
def _confined(home: Home) -> Iterator[None]:
    """Keep the temporary files of libraries in the home too."""
    os.environ.update(home.library_folders())
    with home.scratch() as scratch:
        before, tempfile.tempdir = tempfile.tempdir, str(scratch)
        try:
            yield
        finally:
            tempfile.tempdir = before


@contextmanager
def _store_in_the_making(home: Home, is_needed: bool) -> Iterator[None]:
    """MLflow takes seconds to make its store, which another core can spend while the features are built."""
    if has_store(home) or not is_needed or is_quick_to_create():
        yield
        return
    command = [sys.executable, "-P", "-m", "learnloop.registry.store", str(home.root)]
    # If it fails, the first fit tries again and reports why.
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as maker:
        try:
            yield
        finally:
            maker.kill()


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
