"""One dbt call in a scratch database, published only if every test passes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import duckdb
from dbt.adapters.duckdb.connections import DuckDBConnectionManager

from learnloop.database import connect, literal
from learnloop.errors import UserError
from learnloop.features.project import Project, dbt_vars, invoke
from learnloop.home import Home
from learnloop.intake.schema import TABLES
from learnloop.intake.snapshot import Snapshot
from learnloop.settings import Settings
from learnloop.store import Store

BUILD_FLAGS = ["--indirect-selection", "buildable", "--exclude-resource-type", "unit_test", "--no-write-json"]


@dataclass(frozen=True)
class TestResult:
    unique_id: str
    failing_rows: int
    is_blocking: bool


@dataclass(frozen=True)
class BuiltModel:
    rows: int | None
    columns: dict[str, str]
    seconds: float


@dataclass(frozen=True)
class Build:
    models: dict[str, BuiltModel]
    """In the order of building."""
    tests: list[TestResult]
    absent: dict[str, str]


class TestsFailed(UserError):
    def __init__(self, tests: list[TestResult]) -> None:
        failed = ", ".join(test.unique_id.split(".")[2] for test in tests if test.is_blocking)
        super().__init__(f"Nothing was published, because these data tests failed: {failed}.")
        self.tests = tests


@contextmanager
def scratch_database(home: Home, scratch: Path) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A database in memory with the raw tables bound, and the name under which dbt finds it in this process."""
    # dbt names the catalogue after the part before the dot, which must match the manifest.
    name = f":memory:.{uuid4().hex}"
    with connect(scratch, name) as db:
        try:
            db.execute("set global preserve_insertion_order = false; create schema raw")
            for table in TABLES:
                _bind(db, f"raw.{table}", [home.raw / f"{table}.parquet"])
            yield db, name
        finally:
            DuckDBConnectionManager.close_all_connections()


def build_features(
    project: Project,
    store: Store,
    snapshot: Snapshot,
    settings: Settings,
    models: Collection[str],
    cohorts: Sequence[str] | None = None,
) -> Build:
    """Build and publish `models`: for the given cohorts if they are partitioned, else whole."""
    with store.home.scratch() as scratch, scratch_database(store.home, scratch) as (db, database):
        views = _bind_inputs(db, project, store, models, cohorts)
        outcome = invoke(
            ["build", "--select", *models, *views, *BUILD_FLAGS],
            dbt_vars(settings, snapshot, cohorts or [], database),
            scratch / "dbt",
            project.fresh_manifest(),
        )
        if outcome.exception:
            raise outcome.exception
        results = outcome.result.results  # type: ignore[union-attr]
        if errors := [result for result in results if result.status == "error"]:
            raise RuntimeError(errors[0].message)
        tests = [
            TestResult(result.node.unique_id, result.failures or 0, result.status == "fail")
            for result in results
            if result.node.resource_type == "test" and result.status != "skipped"
        ]
        if not outcome.success:
            raise TestsFailed(tests)

        built = {
            name: _describe(db, name, project.is_published(name), result.execution_time)
            for result in results
            if (name := result.node.name) in models
        }
        drafts: list[tuple[Path | None, str, str | None, bool]] = []
        absent = {}
        for name in filter(project.is_published, models):
            needs = project.models[name]["config"]["meta"].get("output_needs")
            if needs and not built[name].rows:
                absent[name] = f"it needs {needs}"
                drafts.append((None, name, None, True))
            else:
                drafts += [(path, name, cohort, bool(needs)) for cohort, path in _write(db, name, cohorts, scratch)]
        for draft in drafts:
            store.publish(*draft)
        return Build(built, tests, absent)


def _bind(db: duckdb.DuckDBPyConnection, view: str, files: list[Path]) -> None:
    db.execute(
        f"create view {view} as from read_parquet([{', '.join(map(literal, files))}], hive_partitioning = false)"
    )


def _bind_inputs(
    db: duckdb.DuckDBPyConnection,
    project: Project,
    store: Store,
    models: Collection[str],
    cohorts: Sequence[str] | None,
) -> set[str]:
    """Expose the published tables that `models` read, and return the views that dbt must make on the way."""
    views: set[str] = set()
    seen, waiting = set(models), list(models)
    while waiting:
        for parent in set(project.parents(waiting.pop())) - seen:
            seen.add(parent)
            if project.is_published(parent):
                _bind(db, parent, store.files(parent, cohorts))
            else:
                views.add(parent)
                waiting.append(parent)
    return views


def _describe(db: duckdb.DuckDBPyConnection, name: str, is_table: bool, seconds: float) -> BuiltModel:
    rows = db.sql(f"select count(*) from {name}").fetchall()[0][0] if is_table else None
    return BuiltModel(rows, {row[0]: row[1] for row in db.sql(f"describe {name}").fetchall()}, seconds)


def _write(
    db: duckdb.DuckDBPyConnection, name: str, cohorts: Sequence[str] | None, scratch: Path
) -> Iterator[tuple[str | None, Path]]:
    whole = scratch / f"{name}.parquet"
    if cohorts is None:
        db.execute(f"copy {name} to {literal(whole)}")
        yield None, whole
        return
    db.execute(
        f"copy {name} to {literal(scratch / name)} (format parquet, partition_by cohort, write_partition_columns)"
    )
    for cohort in cohorts:
        parts = list((scratch / name).glob(f"cohort={cohort}/*.parquet"))
        if len(parts) != 1:
            # A cohort with no rows gets no file, and a build of very many cohorts may split one.
            parts = [scratch / f"{name}-{cohort}.parquet"]
            db.execute(f"copy (from {name} where cohort = {literal(cohort)}) to {literal(parts[0])}")
        yield cohort, parts[0]
