"""The raw tables as assets. Every whole run starts here, so this is also where the home is cleaned."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg

from learnloop.errors import UserError
from learnloop.files import write_text
from learnloop.frames import scan
from learnloop.intake.listing import listing, listing_file
from learnloop.intake.load import intake_notes, load_raw_tables
from learnloop.intake.schema import TABLES
from learnloop.intake.snapshot import take_snapshot
from learnloop.monitoring.logs import log_warnings
from learnloop.pipeline.events import schema_metadata, tracked, warning_check
from learnloop.pipeline.workspace import ROUTE, Workspace
from learnloop.status import Status
from learnloop.upkeep.erasure import erase
from learnloop.upkeep.pruning import HISTORY_DAYS, prune

TITLE = "Reading the files"
ACTIVITY = ("sessions", "launches")
CHECKS = {
    "is_fresh": "The newest row is recent, by the clock.",
    "is_steady": "The last day has about as many rows as that weekday usually has.",
}


def raw_tables(dbt_version: str) -> dg.AssetsDefinition:
    def work(workspace: Workspace, status: Status) -> Iterator[Any]:
        home, settings = workspace.home(), workspace.settings()
        with home.lock("intake"):
            prune(home, dbt_version)
            write_text(listing_file(home), listing(home.data(), home)[0])
            try:
                fingerprint = load_raw_tables(home.data(), home, settings)
            except UserError:
                # A bad file must not hold up an erasure, though the raw tables have to wait for a good one.
                erase(home, is_final=False)
                raise
            erase(home)
            snapshot = take_snapshot(home, settings, fingerprint, workspace.requested_day())
        status.as_of, status.stamp = workspace.state()
        status.metrics, status.notes = dict(snapshot.rows), intake_notes(home)
        for name, rows in snapshot.rows.items():
            facts: dict[str, Any] = {
                "as_of": str(snapshot.as_of),
                "fingerprint": fingerprint,
                "dagster/row_count": rows,
            }
            columns = scan(home.raw / f"{name}.parquet").collect_schema()
            yield dg.MaterializeResult(asset_key=["raw", name], metadata=facts | schema_metadata(columns))
        for log in ACTIVITY:
            for check, warnings in log_warnings(home, log, snapshot, settings).items():
                status.warnings += warnings
                yield warning_check(dg.AssetKey(["raw", log]), check, warnings)

    @dg.multi_asset(
        name="intake",
        description=TITLE,
        specs=[
            dg.AssetSpec(
                ["raw", name], description=f"The {name} in DATA, typed.", group_name="intake", kinds={"duckdb"}
            )
            for name in TABLES
        ],
        check_specs=[
            dg.AssetCheckSpec(name, asset=dg.AssetKey(["raw", log]), description=description)
            for log in ACTIVITY
            for name, description in CHECKS.items()
        ],
    )
    def intake(context: dg.AssetExecutionContext, workspace: Workspace) -> Iterator[Any]:
        if ROUTE not in context.run.tags:
            # Wait for a command to end. The next one sees this run, and waits in turn.
            with workspace.home().lock("run"):
                pass
        long_ago = dg.RunsFilter(updated_before=datetime.now(UTC) - timedelta(HISTORY_DAYS))
        for run in context.instance.get_runs(long_ago, limit=50):
            context.instance.delete_run(run.run_id)
        yield from tracked(workspace, "intake", TITLE, "intake", lambda status: work(workspace, status))

    return intake
