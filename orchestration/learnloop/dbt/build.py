"""One dbt call in a scratch database, published only if every test passes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import product
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from learnloop.dbt.memory import memory_gb
from learnloop.dbt.project import Project, area_of
from learnloop.dbt.runner import invoke
from learnloop.dbt.variables import dbt_vars
from learnloop.home import Home
from learnloop.home.manifest import read_manifest
from learnloop.home.store import Store
from learnloop.settings import Settings
from learnloop.settings.schema import TABLES
from learnloop.util.database import connect, literal, parquet
from learnloop.util.errors import UserError
from learnloop_ml.core.threads import in_threads

BUILD_FLAGS = ["--indirect-selection", "buildable", "--exclude-resource-type", "unit_test", "--no-write-json"]
# An output gains `as_of` when it is published, and models that read it see it as it was built.
BUT_AS_OF = "columns(lambda name: name <> 'as_of')"


@dataclass(frozen=True)
class TestResult:
    unique_id: str
    failing_rows: int
    is_blocking: bool

    @property
    def name(self) -> str:
        return self.unique_id.split(".")[2]


@dataclass
class Build:
    seconds: dict[str, float] = field(default_factory=dict)
    """For each model that was built and published."""
    tests: list[TestResult] = field(default_factory=list)
    view_columns: dict[str, dict[str, str]] = field(default_factory=dict)
    withheld: set[str] = field(default_factory=set)
    """The models that a failure kept from being published."""
    failure: Exception | None = None


@contextmanager
def scratch_database(home: Home, scratch: Path) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A database in memory with the raw tables bound, and the name under which dbt finds it in this process."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager

    # dbt names the catalogue after the part before the dot, which must match the manifest.
    name = f":memory:.{uuid4().hex}"
    with connect(scratch, name) as db:
        try:
            db.execute("set global preserve_insertion_order = false; create schema raw; create schema own")
            for table in TABLES:
                db.execute(f"create view raw.{table} as from {parquet(home.raw / f'{table}.parquet')}")
            for path in home.raw.glob("own/*.parquet"):
                db.execute(f"create view own.{path.stem} as from {parquet(path)}")
            yield db, name
        finally:
            DuckDBConnectionManager.close_all_connections()


def build_features(
    project: Project,
    store: Store,
    settings: Settings,
    models: Collection[str],
    cohorts: Sequence[str] | None = None,
    cache_key: Callable[[str, str | None], str] = lambda model, cohort: "",
) -> Build:
    """Build and publish `models`: for the given cohorts if they are partitioned, else whole.

    A failure in a core model withholds them all, and one in an area's model withholds that area's and their dependants.
    """
    with store.home.scratch() as scratch, scratch_database(store.home, scratch) as (db, database):
        db.execute(f"set global memory_limit = '{memory_gb(settings)}GB'")
        views = _bind_inputs(db, project, store, models, cohorts)
        outcome = invoke(
            ["build", "--select", *models, *views, *BUILD_FLAGS],
            project.folder,
            dbt_vars(settings, store.manifest, cohorts),
            scratch / "dbt",
            database,
            project.fresh_manifest(),
        )
        if outcome.exception:
            raise outcome.exception
        results = outcome.result.results  # type: ignore[union-attr]
        build = _assess(project, results, models)

        for name in build.seconds:
            if not project.is_published(name):
                columns = db.sql(f"describe {project.relation(name)}").fetchall()
                build.view_columns[name] = {column: kind for column, kind, *_ in columns}
        files = list(product(filter(project.is_published, build.seconds), [None] if cohorts is None else cohorts))
        drafts = in_threads(lambda file: _write(db, project, *file, store.manifest.as_of, scratch), files)
        if read_manifest(store.home) != store.manifest:
            raise UserError("Another run read new input during this build, so nothing was published.")
        for draft, (name, cohort) in zip(drafts, files, strict=True):
            store.publish(draft, name, cohort, project.is_output(name), cache_key(name, cohort))
        return build


def _assess(project: Project, results: Sequence[Any], models: Collection[str]) -> Build:
    build = Build()
    areas = set()
    for result in results:
        node, is_test = result.node, result.node.resource_type == "test"
        if is_test and result.status != "skipped":
            is_blocking = result.status in ("fail", "error")
            build.tests.append(TestResult(node.unique_id, result.failures or int(is_blocking), is_blocking))
        if result.status in ("fail", "error"):
            is_ours = node.package_name == "learnloop"
            tested = (
                (getattr(node, "attached_node", None) or node.depends_on.nodes[-1]) if is_test and is_ours else None
            )
            areas.add(area_of(project.manifest["nodes"].get(tested) or project.manifest["nodes"][node.unique_id]))

    if errors := [result.message for result in results if result.status == "error"]:
        build.failure = RuntimeError(errors[0])
    elif failed := [test.name for test in build.tests if test.is_blocking]:
        build.failure = UserError(f"The last good tables were kept, because these tests failed: {', '.join(failed)}.")
    at_fault = [name for name in models if "features" in areas or project.area(name) in areas]
    unbuilt = [result.node.name for result in results if result.status == "skipped"]
    build.withheld = project.with_descendants([*at_fault, *unbuilt]) & set(models)
    build.seconds = {
        name: result.execution_time
        for result in results
        if (name := result.node.name) in models and name not in build.withheld
    }
    return build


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
                db.execute(f'create schema if not exists "{project.models[parent]["schema"]}"')
                columns = BUT_AS_OF if project.is_output(parent) else "*"
                files = parquet(*store.files(parent, cohorts))
                db.execute(f"create view {project.relation(parent)} as select {columns} from {files}")
            else:
                views.add(parent)
                waiting.append(parent)
    return views


def _write(
    db: duckdb.DuckDBPyConnection, project: Project, name: str, cohort: str | None, as_of: date, scratch: Path
) -> Path | None:
    """None for an output that lacks what it needs. A copy per cohort takes half the time of a partitioned one."""
    draft, is_output = scratch / f"{name}-{cohort}.parquet", project.is_output(name)
    where = f"where cohort = {literal(cohort)}" if cohort else ""
    order_by = f"order by {', '.join(project.grains[name])}" if is_output else ""
    columns = f"{BUT_AS_OF}, date '{as_of}' as as_of" if is_output else "*"
    with db.cursor() as cursor:
        if "output_needs" in project.meta(name) and not cursor.sql(f"from {project.relation(name)} limit 1").fetchall():
            return None
        cursor.execute(f"copy (select {columns} from {project.relation(name)} {where} {order_by}) to {literal(draft)}")
    return draft
