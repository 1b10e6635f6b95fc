"""The raw tables as assets. Every whole run starts here, so this is also where the home is cleaned."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg

from learnloop.defs.catalogue import Catalogue
from learnloop.defs.events import schema_metadata, tracked, warning_check
from learnloop.defs.reading import ACTIVITY, read_input
from learnloop.defs.workspace import ROUTE, Workspace
from learnloop.home.runs import begin_run
from learnloop.home.status import Status
from learnloop.intake.code import intake_code_version
from learnloop.intake.load import intake_notes
from learnloop.intake.sources.listing import listing, listing_file
from learnloop.settings.descriptions import column_descriptions
from learnloop.upkeep.pruning import HISTORY_DAYS, prune
from learnloop.util.files import write_text
from learnloop.util.frames import scan

TITLE = "Reading the files"
CHECKS = {
    "is_fresh": "The newest row is recent, by the clock.",
    "is_steady": "The last day has about as many rows as that weekday usually has.",
}


def raw_tables(
    catalogue: Catalogue, tables: Iterable[str], steps_of: Callable[[Sequence[str]], set[str]]
) -> dg.AssetsDefinition:
    """`steps_of` gives the steps that a run of some areas has to finish."""

    def work(workspace: Workspace, status: Status) -> Iterator[Any]:
        home, settings = workspace.home(), workspace.settings()
        with home.lock("intake"):
            prune(home, catalogue.project.parsed.name)
            write_text(listing_file(home), listing(home.data(), home, catalogue.version, is_fresh=True)[0])
            reading = read_input(home, settings, workspace.requested_day(), workspace.accept_input)
        manifest, status.warnings = reading.manifest, list(reading.accepted)
        status.metrics, status.notes = dict(manifest.rows), intake_notes(home)
        for name, rows in manifest.rows.items():
            facts: dict[str, Any] = {
                "as_of": str(manifest.as_of),
                "fingerprint": manifest.fingerprint,
                "dagster/row_count": rows,
            }
            columns = scan(home.raw / f"{name}.parquet").collect_schema()
            yield dg.MaterializeResult(
                asset_key=["raw", name],
                metadata=facts | schema_metadata(columns, column_descriptions(name)),
                data_version=dg.DataVersion(manifest.versions[name]),
            )
        for log in ACTIVITY:
            for check, found in reading.warnings[log].items():
                status.warnings += found
                yield warning_check(dg.AssetKey(["raw", log]), check, found)

    @dg.multi_asset(
        name="intake",
        description=TITLE,
        specs=[
            dg.AssetSpec(
                ["raw", name],
                description=f"The {name} in DATA, typed.",
                group_name="intake",
                kinds={"duckdb"},
                code_version=intake_code_version(),
            )
            for name in tables
        ],
        check_specs=[
            dg.AssetCheckSpec(name, asset=dg.AssetKey(["raw", log]), description=description)
            for log in ACTIVITY
            for name, description in CHECKS.items()
        ],
    )
    def intake(context: dg.AssetExecutionContext, workspace: Workspace) -> Iterator[Any]:
        home, lock = workspace.home(), "run"
        if ROUTE not in context.run.tags:
            # Wait for a command to end. The next one sees this run, and waits in turn.
            with home.lock("run"):
                lock = "server" if home.is_served() else ""
        long_ago = dg.RunsFilter(updated_before=datetime.now(UTC) - timedelta(HISTORY_DAYS))
        for run in context.instance.get_runs(long_ago, limit=50):
            context.instance.delete_run(run.run_id)
        begin_run(home, steps_of(workspace.areas), lock or None)
        yield from tracked(workspace, catalogue, "intake", TITLE, "intake", lambda status: work(workspace, status))

    return intake
