"""A `Step` as an asset: run it, check its tables, and publish them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
import polars as pl

from learnloop.pipeline.workspace import COHORT_RANGES, COHORTS, Workspace, table_metadata
from learnloop.status import recording
from learnloop.steps import Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData


def step_asset(step: Step, area: str, grains: Mapping[str, Sequence[str]]) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=step.name,
        specs=[
            dg.AssetSpec(
                table.name, description=table.description, group_name=area, deps=list(grains), kinds={"polars"}
            )
            for table in step.writes
        ],
        check_specs=[dg.AssetCheckSpec("is_valid", asset=table.name, blocking=True) for table in step.writes],
        partitions_def=COHORTS if step.by_cohort else None,
        backfill_policy=COHORT_RANGES if step.by_cohort else None,
    )
    def asset(context: dg.AssetExecutionContext, workspace: Workspace) -> Iterator[Any]:
        with recording(workspace.home(), step.name, step.title, area) as status:
            inputs = Inputs(*workspace.open(), grains, context.partition_keys if step.by_cohort else None)
            status.as_of = inputs.as_of
            try:
                result = step.run(inputs)
            except NotEnoughData as reason:
                status.state, status.reason = "skipped", str(reason)
                result = Result({}, absent={table.name: str(reason) for table in step.writes})

            written = [table for table in step.writes if table.name not in result.absent]
            for table in written:
                if fault := _fault(table, result.tables[table.name]):
                    yield dg.AssetCheckResult(asset_key=table.name, passed=False, description=fault)
                    raise ValueError(f"{table.name} was not published, because {fault}")
            _publish(inputs, step, result)
            status.absent, status.metrics, status.notes = dict(result.absent), dict(result.metrics), result.notes
            status.charts = [chart.saved() for chart in result.charts]

        for table in step.writes:
            metadata: dict[str, Any] = {"as_of": str(inputs.as_of), **result.metrics}
            if table in written:
                frame = result.tables[table.name]
                metadata |= table_metadata(frame.height, {name: str(kind) for name, kind in frame.schema.items()})
            else:
                metadata["skipped"] = result.absent[table.name]
            check = dg.AssetCheckResult(asset_key=table.name, check_name="is_valid", passed=True)
            yield dg.MaterializeResult(asset_key=table.name, metadata=metadata, check_results=[check])

    return asset


def _fault(table: Table, frame: pl.DataFrame) -> str | None:
    if frame.select(table.grain).is_duplicated().any():
        return f"it repeats a value of {', '.join(table.grain)}"
    for column in table.probabilities:
        if not frame[column].is_between(0, 1).all():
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
