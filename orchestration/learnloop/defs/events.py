"""What a step tells Dagster."""

import math
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
import polars as pl
import pyarrow.parquet as pq

from learnloop.defs.catalogue import Catalogue
from learnloop.defs.interrupts import interruptible
from learnloop.defs.workspace import Workspace
from learnloop.home.status import Status, recording, safe_message
from learnloop.home.store import Store
from learnloop.util.frames import scan


def tracked(
    workspace: Workspace,
    catalogue: Catalogue,
    name: str,
    title: str,
    area: str,
    work: Callable[[Status], Iterator[Any]],
) -> Iterator[Any]:
    """Do a step's work, save its status, and pass on its events.

    Dagster's log is never erased, so only the status gets a message that may quote a learner.
    """
    home, events, failure = workspace.home(), [], None
    try:
        with recording(home, name, title, area) as status, interruptible():
            try:
                for event in work(status):
                    events.append(event)
            finally:
                workspace.locate(catalogue, status)
    except (Exception, pl.exceptions.PanicException) as error:
        frames = dg.MetadataValue.md(f"```\n{''.join(traceback.format_tb(error.__traceback__))}```")
        facts = {"status": dg.MetadataValue.path(home.status / f"{name}.json"), "traceback": frames}
        failure = dg.Failure(safe_message(error), metadata=facts, allow_retries=False)
    yield from events
    if failure:
        raise failure


def schema_metadata(types: Mapping[str, object], descriptions: Mapping[str, str]) -> dict[str, Any]:
    columns = [dg.TableColumn(name, str(kind), descriptions.get(name)) for name, kind in types.items()]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def numbers(metrics: Mapping[str, float | None]) -> dict[str, Any]:
    return {name: float(value) for name, value in metrics.items() if value is not None and math.isfinite(value)}


def warning_check(key: dg.AssetKey | str, name: str, warnings: Sequence[str]) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=name,
        passed=not warnings,
        severity=dg.AssetCheckSeverity.WARN,
        description=" ".join(warnings) or None,
    )


def skipped_check(key: dg.AssetKey | str, name: str, reason: str) -> dg.AssetCheckResult:
    """Dagster has no state for an asset that the data cannot support. A warning keeps it from looking built."""
    return warning_check(key, name, [f"Skipped: {reason.rstrip('.')}."])


def table_events(
    context: dg.AssetExecutionContext,
    store: Store,
    name: str,
    cohorts: Sequence[str] | None,
    facts: dict[str, Any],
    descriptions: Mapping[str, str],
) -> Iterator[Any]:
    """The materialisation of a table or view, and of each of its cohorts, with columns and row counts."""
    files = store.files(name, cohorts) if store.is_ready(name, cohorts) else []
    rows = {path.stem: pq.read_metadata(path).num_rows for path in files}
    whole = dict(facts)
    if files:
        whole |= schema_metadata(scan(files[0]).collect_schema(), descriptions)
        every_file = files[0].parent.glob("[0-9]*.parquet") if cohorts else files
        whole["dagster/row_count"] = sum(rows.get(path.stem) or pq.read_metadata(path).num_rows for path in every_file)
    version = dg.DataVersion(store.versions.data(name))
    launched_for = context.partition_keys if cohorts else []
    for cohort in cohorts or ():
        own = {"dagster/partition_row_count": rows[cohort]} if cohort in rows else {}
        if cohort in launched_for:
            context.add_asset_metadata(own, name, cohort)
        else:
            yield dg.AssetMaterialization(
                name, partition=cohort, metadata=whole | own, tags={"dagster/data_version": version.value}
            )
    yield dg.MaterializeResult(asset_key=name, metadata=whole, data_version=version)
