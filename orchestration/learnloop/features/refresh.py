"""Builds only the tables and cohorts whose result could differ from what is published."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import product

from learnloop.digests import digest
from learnloop.features.build import Build, build_features
from learnloop.features.project import Project, dbt_vars
from learnloop.frames import scan
from learnloop.intake.snapshot import Snapshot
from learnloop.settings import Settings
from learnloop.store import Store

COHORT_TABLE = "cohorts"


def settling_models(project: Project) -> set[str]:
    """The cohort models whose result follows from the cohort's row of the `cohorts` table.

    They read only what its fingerprint covers, and they ignore the as-of day or are named there as coming to rest.
    """
    macros = project.manifest["macros"]

    @cache
    def macro_reads_day(macro: str) -> bool:
        called = set(macros[macro]["depends_on"]["macros"]) - {macro}
        return "as_of" in macros[macro]["macro_sql"] or any(map(macro_reads_day, called))

    resting = project.models[COHORT_TABLE]["config"]["meta"]["come_to_rest"]
    fingerprinted = set(project.parents(COHORT_TABLE))
    settling = set(fingerprinted)
    for name in project.build_order:
        model, parents = project.models[name], project.parents(name)
        reads_day = "as_of" in model["raw_code"] or any(map(macro_reads_day, model["depends_on"]["macros"]))
        # Any other model may mix the rows of several cohorts.
        is_own = "cohort" in model["tags"]
        if is_own and not model["sources"] and settling.issuperset(parents) and (name in resting or not reads_day):
            settling.add(name)
    return settling - fingerprinted


def refresh_features(
    project: Project,
    store: Store,
    snapshot: Snapshot,
    settings: Settings,
    models: Collection[str],
    cohorts: Sequence[str] | None = None,
    rebuild: bool = False,
) -> tuple[Build, set[str]]:
    """Bring `models` up to date. Returns what was built, and the cohorts that were not at rest."""
    definitions = [project.version, dbt_vars(settings, snapshot, [], "") | {"as_of": None}]
    raw_files = sorted((path.name, path.stat().st_mtime_ns) for path in store.home.raw.glob("*.parquet"))
    states = {}
    if cohorts is not None and store.is_ready(COHORT_TABLE):
        rows = scan(*store.files(COHORT_TABLE)).select("cohort", "fingerprint", "changes_until").collect()
        states = {cohort: state for cohort, *state in rows.iter_rows()}
    settling = settling_models(project) if states else set()

    def basis(model: str, cohort: str | None) -> str:
        inputs = states[cohort] if model in settling and cohort in states else [store.stamp, raw_files]
        return digest(definitions, inputs)

    calls: dict[tuple[str | None, ...], list[str]] = {}
    for group in (settling & set(models), set(models) - settling):
        tables = set(filter(project.is_published, group))
        parts: list[str | None] = [None] if cohorts is None else [*cohorts]
        stale = [pair for pair in product(tables, parts) if rebuild or not store.renew(*pair, basis(*pair))]
        if stale or (group and not any(map(project.is_published, models))):
            stale_parts = {part for _, part in stale} or set(parts)
            names = {table for table, _ in stale} | (group - tables)
            calls.setdefault(tuple(part for part in parts if part in stale_parts), []).extend(sorted(names))

    total, built_cohorts = Build(), set[str]()
    for call, names_in_call in calls.items():
        some = None if cohorts is None else [cohort for cohort in call if cohort]
        if wanted := [name for name in names_in_call if name not in total.withheld]:
            build = build_features(project, store, snapshot, settings, wanted, some, basis)
            total.seconds |= build.seconds
            total.tests += build.tests
            total.view_columns |= build.view_columns
            total.withheld |= project.with_descendants(build.withheld)
            total.failure = total.failure or build.failure
            if not settling or settling.intersection(wanted):
                built_cohorts.update(some or ())
    return total, built_cohorts
