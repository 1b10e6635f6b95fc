"""A `Step` as an asset: run it, check its tables, and publish them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import polars as pl

from learnloop.areas.operations.drift import score_drift
from learnloop.areas.operations.outcomes import archive_risks
from learnloop.defs.catalogue import Catalogue
from learnloop.defs.events import numbers, skipped_check, table_events, tracked, warning_check
from learnloop.defs.partitions import COHORTS, cohorts_to_build
from learnloop.defs.workspace import Workspace
from learnloop.home.status import Status, read_status
from learnloop.steps import Inputs, Result, Step, Table
from learnloop.util.errors import UserError
from learnloop.util.spreadsheets import mirror_as_csv
from learnloop_ml.core.errors import NotEnoughData


def step_asset(step: Step, catalogue: Catalogue, ranges: dg.BackfillPolicy) -> dg.AssetsDefinition:
    area = catalogue.areas[step.name]

    def work(context: dg.AssetExecutionContext, workspace: Workspace, status: Status) -> Iterator[Any]:
        store, settings = workspace.open(catalogue)
        cohorts = cohorts_to_build(context, store) if step.by_cohort else None
        inputs = catalogue.inputs(step, store, settings, cohorts, workspace.by_clock)
        last = None if workspace.rebuild or catalogue.always_runs(step) else _unchanged_status(step, inputs)
        if last:
            for name in ("state", "reason", "absent", "metrics", "notes", "charts", "warnings"):
                setattr(status, name, getattr(last, name))
        else:
            yield from _run(step, inputs, status, settings.operations.drift_limit)

        facts = {"as_of": str(inputs.as_of), "was_unchanged": bool(last), **numbers(status.metrics)}
        for fit in catalogue.fits_read_by(step):
            if (fitted := read_status(store.home, fit.name)) and fitted.run_url:
                facts[f"mlflow_run_{fit.name}"] = dg.MetadataValue.url(fitted.run_url)
        for table in step.writes:
            if table.has_csv:
                mirror_as_csv(store.path(table.name, is_output=True))
            skipped = {"skipped": status.absent[table.name]} if table.name in status.absent else {}
            yield from table_events(context, store, table.name, cohorts, facts | skipped, table.descriptions)
            if skipped:
                yield from (skipped_check(table.name, check, status.absent[table.name]) for check in _checks(table))
            else:
                yield dg.AssetCheckResult(asset_key=table.name, check_name="is_valid", passed=True)
                yield warning_check(table.name, table.warning_check[0], _warnings_about(table, step, status.warnings))

    # Dagster finds a backfill's partitions by walking from one partitioned asset to the next. Without this link it
    # would leave out a cohort step that reads only whole tables.
    deps = [*catalogue.reads(step), *(["int_cohort_learners"] if step.by_cohort else [])]

    @dg.multi_asset(
        name=step.name,
        specs=[
            dg.AssetSpec(
                table.name,
                description=table.description,
                group_name=area,
                deps=deps,
                code_version=catalogue.code_versions[step.name],
                kinds={"polars"},
            )
            for table in step.writes
        ],
        check_specs=[
            dg.AssetCheckSpec(name, asset=table.name, description=description, blocking=name == "is_valid")
            for table in step.writes
            for name, description in _checks(table).items()
        ],
        partitions_def=COHORTS if step.by_cohort else None,
        backfill_policy=ranges if step.by_cohort else None,
    )
    def asset(context: dg.AssetExecutionContext, workspace: Workspace) -> Iterator[Any]:
        yield from tracked(workspace, catalogue, step.name, step.title, area, lambda s: work(context, workspace, s))

    return asset


def _checks(table: Table) -> dict[str, str]:
    name, description = table.warning_check
    return {"is_valid": "Its grain is unique and its probabilities lie between 0 and 1.", name: description}


def _unchanged_status(step: Step, inputs: Inputs) -> Status | None:
    """The status of its last run, if that made the version that is wanted now and its files are unaltered."""
    store, last = inputs.store, read_status(inputs.store.home, step.name)
    if last is None or last.state == "failed" or last.blocked_by or not last.describes(store):
        return None
    cohorts: list[str | None] = [None] if inputs.cohorts is None else [*inputs.cohorts]
    return last if all(store.reuse(table.name, cohort) for table in step.writes for cohort in cohorts) else None


def _run(step: Step, inputs: Inputs, status: Status, drift_limit: float) -> Iterator[dg.AssetCheckResult]:
    """Run the step, publish its tables and fill in its status. Yields the check that stops a table, if one does."""
    try:
        result = step.run(inputs)
    except NotEnoughData as reason:
        status.state, status.reason = "skipped", str(reason)
        result = Result({}, absent={table.name: str(reason) for table in step.writes})

    warnings = list(result.warnings)
    for table in (table for table in step.writes if table.name not in result.absent):
        if fault := _fault(table, result.tables[table.name]):
            yield dg.AssetCheckResult(asset_key=table.name, check_name="is_valid", passed=False, description=fault)
            raise UserError(f"{table.name} was not published, because {fault}.")
        warnings += score_drift(inputs.store, table, result.tables[table.name], drift_limit)
    _publish(inputs, step, result)
    status.absent, status.metrics, status.notes = dict(result.absent), dict(result.metrics), result.notes
    status.charts, status.warnings = [chart.saved() for chart in result.charts], warnings


def _warnings_about(table: Table, step: Step, warnings: list[str]) -> list[str]:
    """A warning about a column begins with its table's name. The step's own go to its first table."""
    names = [each.name for each in step.writes]

    def subject(warning: str) -> str:
        named = warning.partition(".")[0]
        return named if named in names else names[0]

    return [warning for warning in warnings if subject(warning) == table.name]


def _fault(table: Table, frame: pl.DataFrame) -> str | None:
    if frame.select(table.grain).is_duplicated().any():
        return f"it repeats a value of {', '.join(table.grain)}"
    for column in table.probabilities:
        values = frame[column].explode() if frame[column].dtype.is_nested() else frame[column]
        if not values.is_between(0, 1).all():
            return f"its column {column} has a value that is no probability"
    return None


def _publish(inputs: Inputs, step: Step, result: Result) -> None:
    """Write every file before moving any, so that a full disk leaves the last good set in place."""
    cohorts: list[str | None] = [None] if inputs.cohorts is None else [*inputs.cohorts]
    with inputs.store.home.scratch() as scratch:
        drafts = []
        for table in step.writes:
            for cohort in cohorts:
                draft = None
                if table.name not in result.absent:
                    frame, draft = result.tables[table.name], scratch / f"{table.name}-{cohort}.parquet"
                    if table.is_output:
                        frame = frame.with_columns(as_of=inputs.as_of)
                    (frame.filter(cohort=cohort) if cohort else frame).sort(table.grain).write_parquet(draft)
                drafts.append((draft, table.name, cohort, table.is_output))
        for arguments in drafts:
            inputs.store.publish(*arguments)
    archive_risks(inputs.store.home, inputs.as_of, result.tables)
