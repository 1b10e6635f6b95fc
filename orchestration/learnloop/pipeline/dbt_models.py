"""The dbt models as assets, and their tests as checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, dbt_assets

from learnloop.features.build import TestResult, TestsFailed, build_features
from learnloop.features.project import Project
from learnloop.pipeline.workspace import COHORT_RANGES, COHORTS, Workspace, table_metadata
from learnloop.status import recording
from learnloop.store import Store


class Translator(DagsterDbtTranslator):
    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        """A model in `marts/AREA` belongs to that area."""
        _, layer, folder, *_ = dbt_resource_props["fqn"]
        return str(folder) if layer == "marts" and folder != "core" else "features"


def dbt_layers(project: Project) -> list[dg.AssetsDefinition]:
    """Three dbt calls: what the cohorts need, the cohorts, and what reads across them."""
    return [
        _layer(project, "base_features", "Learners and catalogue", exclude="tag:cohort+"),
        _layer(project, "cohort_features", "Feature tables per cohort", select="tag:cohort", by_cohort=True),
        _layer(project, "shared_features", "Feature tables across cohorts", select="tag:cohort+", exclude="tag:cohort"),
    ]


def _layer(project: Project, name: str, title: str, by_cohort: bool = False, **selection: Any) -> dg.AssetsDefinition:
    @dbt_assets(
        manifest=project.manifest,
        name=name,
        dagster_dbt_translator=Translator(),
        partitions_def=COHORTS if by_cohort else None,
        backfill_policy=COHORT_RANGES if by_cohort else None,
        **selection,
    )
    def layer(context: dg.AssetExecutionContext, workspace: Workspace) -> Iterator[Any]:
        models = [key.path[-1] for key in context.selected_asset_keys]
        with recording(workspace.home(), name, title, "features") as status:
            store, snapshot, settings = workspace.open()
            status.as_of = snapshot.as_of
            try:
                cohorts = context.partition_keys if by_cohort else None
                build = build_features(project, store, snapshot, settings, models, cohorts)
            except TestsFailed as failure:
                yield from _checks(context, failure.tests)
                raise
            status.absent = build.absent
            status.metrics = {f"{model}_seconds": built.seconds for model, built in build.models.items()}
            if "learners" in models:
                sync_cohorts(context.instance, store)
        for model, built in build.models.items():
            metadata = table_metadata(built.rows, built.columns) | {"as_of": str(snapshot.as_of)}
            yield dg.MaterializeResult(asset_key=model, metadata=metadata)
        yield from _checks(context, build.tests)

    return layer


def _checks(context: dg.AssetExecutionContext, tests: list[TestResult]) -> Iterator[dg.AssetCheckResult]:
    keys = {key.name: key for key in context.selected_asset_check_keys}
    for test in tests:
        if key := keys.get(test.unique_id.split(".")[2]):
            yield dg.AssetCheckResult(
                asset_key=key.asset_key,
                check_name=key.name,
                passed=not test.failing_rows,
                severity=dg.AssetCheckSeverity.ERROR if test.is_blocking else dg.AssetCheckSeverity.WARN,
                metadata={"failing_rows": test.failing_rows},
            )


def sync_cohorts(instance: dg.DagsterInstance, store: Store) -> None:
    """Make Dagster's partitions the cohorts in the data, in calendar order, which is the order of its ranges."""
    assert COHORTS.name
    cohorts, known = store.cohorts(), instance.get_dynamic_partitions(COHORTS.name)
    if cohorts[: len(known)] != list(known):
        for cohort in known:
            instance.delete_dynamic_partition(COHORTS.name, cohort)
    instance.add_dynamic_partitions(COHORTS.name, cohorts)
    store.drop_cohorts_except(cohorts)
