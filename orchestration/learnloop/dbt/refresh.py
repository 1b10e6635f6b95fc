"""Builds only the tables and cohorts whose result could differ from what is published."""

from collections.abc import Collection, Sequence
from itertools import product

from learnloop.dbt.build import Build, build_features
from learnloop.dbt.memory import cohort_gb, in_batches
from learnloop.dbt.project import Project
from learnloop.home.store import Store
from learnloop.settings import Settings
from learnloop.util.digests import digest
from learnloop.util.frames import scan

COHORT_TABLE = "cohorts"


def immutable_models(project: Project) -> set[str]:
    """The cohort models whose partitions follow from the cohort's row of the `cohorts` table.

    They read only what its fingerprint covers, and declare that the as-of day stops mattering to them.
    """
    fingerprinted = set(project.parents(COHORT_TABLE))
    immutable = set(fingerprinted)
    for name in project.build_order:
        ignores_day = project.meta(name).get("depends_on_day") in ("never", "until_immutable")
        reads_own_rows = not project.sources(name) and immutable.issuperset(project.parents(name))
        # A model that is not built by cohort may mix the rows of several.
        if project.is_by_cohort(name) and ignores_day and reads_own_rows:
            immutable.add(name)
    return immutable - fingerprinted


def refresh_features(
    project: Project,
    store: Store,
    settings: Settings,
    models: Collection[str],
    cohorts: Sequence[str] | None = None,
    rebuild: bool = False,
) -> tuple[Build, set[str]]:
    """Bring `models` up to date. Returns what was built, and the cohorts that were not immutable."""
    states, sizes_gb = {}, {}
    if cohorts is not None and store.is_ready(COHORT_TABLE):
        for row in scan(*store.files(COHORT_TABLE)).collect().iter_rows(named=True):
            states[row["cohort"]] = [row["fingerprint"], row["changes_until"]]
            sizes_gb[row["cohort"]] = cohort_gb(row["learners"], row["input_rows"])
    immutable = immutable_models(project) if states else set()

    def cache_key(model: str, cohort: str | None) -> str:
        if model not in immutable or cohort not in states:
            return store.versions.data(model)
        code = [store.versions.definition(model), store.versions.nodes[model].checks]
        return digest(code, store.manifest.supplied_columns, states[cohort])

    calls: dict[tuple[str | None, ...], list[str]] = {}
    for group in (immutable & set(models), set(models) - immutable):
        tables = set(filter(project.is_published, group))
        parts: list[str | None] = [None] if cohorts is None else [*cohorts]
        stale = [pair for pair in product(tables, parts) if rebuild or not store.reuse(*pair, cache_key(*pair))]
        if stale or (group and not any(map(project.is_published, models))):
            stale_parts = {part for _, part in stale} or set(parts)
            names = {table for table, _ in stale} | (group - tables)
            calls.setdefault(tuple(part for part in parts if part in stale_parts), []).extend(sorted(names))

    total, built_cohorts = Build(), set[str]()
    for call, names_in_call in calls.items():
        named = [cohort for cohort in call if cohort]
        batches: Sequence[list[str] | None] = [None] if cohorts is None else in_batches(named, sizes_gb, settings)
        for batch in batches:
            if wanted := [name for name in names_in_call if name not in total.withheld]:
                build = build_features(project, store, settings, wanted, batch, cache_key)
                _add_to(total, build, project)
                if not immutable or immutable.intersection(wanted):
                    built_cohorts.update(batch or ())
    return total, built_cohorts


def _add_to(total: Build, build: Build, project: Project) -> None:
    total.seconds |= {name: total.seconds.get(name, 0) + seconds for name, seconds in build.seconds.items()}
    # A test's last result counts, so its worst goes last.
    total.tests = sorted(total.tests + build.tests, key=lambda test: test.failing_rows)
    total.view_columns |= build.view_columns
    total.withheld |= project.with_descendants(build.withheld)
    total.failure = total.failure or build.failure
