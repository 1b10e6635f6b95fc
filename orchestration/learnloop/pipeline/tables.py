"""A `Step` as an asset: run it, check its tables, and publish them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import polars as pl

from learnloop.errors import UserError
from learnloop.monitoring.drift import score_drift
from learnloop.monitoring.outcomes import archive_risks
from learnloop.pipeline.catalogue import Catalogue
from learnloop.pipeline.events import numbers, table_events, tracked, warning_check
from learnloop.pipeline.partitions import COHORTS, cohorts_to_build
from learnloop.pipeline.training import MACHINE_FAULTS
from learnloop.pipeline.workspace import Workspace
from learnloop.status import Status, read_status, recording
from learnloop.steps import Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData


def step_asset(step: Step, catalogue: Catalogue, ranges: dg.BackfillPolicy) -> dg.AssetsDefinition:
    area = catalogue.areas[step.name]

    def work(context: dg.AssetExecutionContext, workspace: Workspace, status: Status) -> Iterator[Any]:
        cohorts = cohorts_to_build(context, workspace.open()[0]) if step.by_cohort else None
        inputs = catalogue.inputs(step, workspace, cohorts)
        try:
            result = _run(step, inputs, catalogue, workspace)
        except NotEnoughData as reason:
            status.state, status.reason = "skipped", str(reason)
            result = Result({}, absent={table.name: str(reason) for table in step.writes})

        warnings = {table.name: [] if number else list(result.warnings) for number, table in enumerate(step.writes)}
        for table in (table for table in step.writes if table.name not in result.absent):
            if fault := _fault(table, result.tables[table.name]):
                yield dg.AssetCheckResult(asset_key=table.name, check_name="is_valid", passed=False, description=fault)
                raise UserError(f"{table.name} was not published, because {fault}.")
            warnings[table.name] += score_drift(inputs, table, result.tables[table.name])
        _publish(inputs, step, result)
        status.absent, status.metrics, status.notes = dict(result.absent), dict(result.metrics), result.notes
        status.charts = [chart.saved() for chart in result.charts]
        status.warnings = [warning for found in warnings.values() for warning in found]

        facts = {"as_of": str(inputs.as_of), **numbers(result.metrics)}
        for fit in catalogue.fits_read_by(step):
            if (fitted := read_status(inputs.store.home, fit.name)) and fitted.run_url:
                facts[f"mlflow_run_{fit.name}"] = dg.MetadataValue.url(fitted.run_url)
        for table in step.writes:
            skipped = {"skipped": result.absent[table.name]} if table.name in result.absent else {}
            yield from table_events(context, inputs.store, table.name, cohorts, facts | skipped)
            yield dg.AssetCheckResult(asset_key=table.name, check_name="is_valid", passed=True)
            yield warning_check(table.name, "is_steady", warnings[table.name])

    # Dagster finds a backfill's partitions by walking from one partitioned asset to the next. Without this link it
    # would leave out a cohort step that reads only whole tables.
    deps = [*catalogue.reads(step), *(["int_cohort_learners"] if step.by_cohort else [])]
    checks = {
        "is_valid": "Its grain is unique and its probabilities lie between 0 and 1.",
        "is_steady": "Its scores have not drifted since the last run, and its step has no warning.",
    }

    @dg.multi_asset(
        name=step.name,
        specs=[
            dg.AssetSpec(
                table.name,
                description=table.description,
                group_name=area,
                deps=deps,
                kinds={"polars"},
            )
            for table in step.writes
        ],
        check_specs=[
            dg.AssetCheckSpec(name, asset=table.name, description=description, blocking=name == "is_valid")
            for table in step.writes
            for name, description in checks.items()
        ],
        partitions_def=COHORTS if step.by_cohort else None,
        backfill_policy=ranges if step.by_cohort else None,
    )
    def asset(context: dg.AssetExecutionContext, workspace: Workspace) -> Iterator[Any]:
        yield from tracked(workspace, step.name, step.title, area, lambda s: work(context, workspace, s))

    return asset


def _run(step: Step, inputs: Inputs, catalogue: Catalogue, workspace: Workspace) -> Result:
    """Run the step. If it stops because an older champion cannot score today's tables, retrain that and go again."""
    try:
        return step.run(inputs)
    except MACHINE_FAULTS:
        raise
    except Exception:
        home, has_retrained = inputs.store.home, False
        for fit in catalogue.fits_read_by(step):
            with home.lock(f"fit-{fit.name}"):
                trainer = catalogue.trainer(fit, workspace)
                if inputs.store.is_ready(fit.name) and trainer.is_champion_unfit():
                    with recording(home, fit.name, fit.title, catalogue.areas[fit.name]) as status:
                        status.as_of, status.stamp = workspace.state()
                        trainer.champion, has_retrained = None, True
                        trainer.train(status)
        if not has_retrained:
            raise
    return step.run(inputs)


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
                    (frame.filter(cohort=cohort) if cohort else frame).sort(table.grain).write_parquet(draft)
                drafts.append((draft, table.name, cohort, table.is_output))
        for arguments in drafts:
            inputs.store.publish(*arguments)
    archive_risks(inputs.store.home, inputs.as_of, result.tables)
