"""The raw tables as assets."""

from collections.abc import Iterator

import dagster as dg
import polars as pl

from learnloop.intake.load import load_raw_tables
from learnloop.intake.schema import TABLES
from learnloop.intake.snapshot import take_snapshot
from learnloop.pipeline.workspace import Workspace, table_metadata
from learnloop.status import recording


@dg.multi_asset(
    name="intake",
    description="Reading the files",
    specs=[
        dg.AssetSpec(["raw", name], description=f"The {name} in DATA, typed.", group_name="intake", kinds={"duckdb"})
        for name in TABLES
    ],
)
def raw_tables(workspace: Workspace) -> Iterator[dg.MaterializeResult]:
    home = workspace.home()
    with recording(home, "intake", "Reading the files", "intake") as status:
        settings = workspace.settings()
        fingerprint = load_raw_tables(home.data(), home, settings)
        snapshot = take_snapshot(home, settings, fingerprint, workspace.requested_day())
        status.as_of = snapshot.as_of
        status.metrics = dict(snapshot.rows)
    for name, rows in snapshot.rows.items():
        columns = {column: str(kind) for column, kind in pl.read_parquet_schema(home.raw / f"{name}.parquet").items()}
        metadata = table_metadata(rows, columns) | {"as_of": str(snapshot.as_of), "fingerprint": fingerprint}
        yield dg.MaterializeResult(asset_key=["raw", name], metadata=metadata)
