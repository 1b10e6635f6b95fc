"""The dbt models as assets, and their tests as checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, dbt_assets

from learnloop.dbt.build import Build
from learnloop.dbt.memory import with_shared_memory
from learnloop.dbt.project import area_of
from learnloop.dbt.refresh import refresh_features
from learnloop.defs.catalogue import Catalogue
from learnloop.defs.events import schema_metadata, skipped_check, table_events, tracked
from learnloop.defs.partitions import COHORTS, PARTITION_TAGS, cohorts_to_build, sync_cohorts
from learnloop.defs.workspace import Workspace, is_whole_run
from learnloop.home.status import Status

LAYERS = {
    "base_features": "Learners and catalogue",
    "cohort_features": "Feature tables per cohort",
    "shared_features": "Feature tables across cohorts",
}


class Translator(DagsterDbtTranslator):
    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        self._catalogue = catalogue

    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        """An asset has its table's name, whichever schema dbt builds it in."""
        name = dbt_resource_props["name"]
        return dg.AssetKey(["raw", name] if dbt_resource_props["resource_type"] == "source" else name)

    def get_code_version(self, dbt_resource_props: Mapping[str, Any]) -> str | None:
        is_source = dbt_resource_props["resource_type"] == "source"
        return None if is_source else self._catalogue.code_versions[dbt_resource_props["name"]]

    def get_asset_check_spec(
        self, asset_spec: dg.AssetSpec, manifest: Mapping[str, Any], unique_id: str, project: Any
    ) -> dg.AssetCheckSpec | None:
        spec = super().get_asset_check_spec(asset_spec, manifest, unique_id, project)
        test = manifest["nodes"][unique_id]
        return spec and spec._replace(description=test["description"] or _stated_rule(test))

    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return area_of(dbt_resource_props)


def _stated_rule(test: Mapping[str, Any]) -> str | None:
    arguments = test.get("test_metadata", {}).get("kwargs", {})
    if test.get("test_metadata", {}).get("name") == "grain":
        return f"There is one row per {', '.join(arguments['columns'])}."
    return f"Every row has {arguments['condition']}." if "condition" in arguments else None


def dbt_layers(catalogue: Catalogue, ranges: dg.BackfillPolicy) -> list[dg.AssetsDefinition]:
    """Three dbt calls: what the cohorts need, the cohorts, and what reads across them."""
    return [
        _layer(catalogue, "base_features", exclude="tag:cohort+"),
        _layer(catalogue, "cohort_features", ranges, select="tag:cohort"),
        _layer(catalogue, "shared_features", select="tag:cohort+", exclude="tag:cohort"),
    ]


def _layer(
    catalogue: Catalogue, name: str, ranges: dg.BackfillPolicy | None = None, **selection: Any
) -> dg.AssetsDefinition:
    """With `ranges`, the models are partitioned by cohort."""
    project = catalogue.project

    def work(context: dg.AssetExecutionContext, workspace: Workspace, status: Status) -> Iterator[Any]:
        models = [model for model in project.build_order if dg.AssetKey(model) in context.selected_asset_keys]
        store, settings = workspace.open(catalogue)
        cohorts = cohorts_to_build(context, store) if ranges else None
        if ranges and not is_whole_run(context):
            settings = with_shared_memory(settings)
        # A run of checks alone has to build what they test.
        tested = {key.asset_key.path[-1] for key in context.selected_asset_check_keys} - set(models)
        build, rebuilt = refresh_features(
            project, store, settings, [*models, *tested], cohorts, workspace.rebuild or bool(tested)
        )
        status.metrics = {f"{model}_seconds": seconds for model, seconds in build.seconds.items()}
        if cohorts is not None:
            status.metrics |= {"cohorts_built": len(rebuilt), "cohorts_unchanged": len(cohorts) - len(rebuilt)}

        published = [model for model in models if model not in build.withheld]
        if "learners" in published:
            # This run's own range must stay valid until it ends, even if a cohort has lost its last learner.
            own_range = [context.run.tags[tag] for tag in PARTITION_TAGS if tag in context.run.tags]
            sync_cohorts(context.instance, [*store.cohorts(), *own_range])
            store.drop_cohorts_except(store.cohorts())
        for model in published:
            facts: dict[str, Any] = {"as_of": str(store.manifest.as_of), "was_unchanged": model not in build.seconds}
            if model in build.view_columns:
                facts |= schema_metadata(build.view_columns[model], project.descriptions(model))
            elif (needs := project.meta(model).get("output_needs")) and not store.files(model):
                facts["skipped"] = status.absent[model] = f"it needs {needs}"
            yield from table_events(context, store, model, cohorts, facts, project.descriptions(model))
        yield from _checks(context, build, status.absent)
        if build.failure:
            raise build.failure

    @dbt_assets(
        manifest=project.manifest,
        name=name,
        dagster_dbt_translator=Translator(catalogue),
        partitions_def=COHORTS if ranges else None,
        backfill_policy=ranges,
        **selection,
    )
    def layer(context: dg.AssetExecutionContext, workspace: Workspace) -> Iterator[Any]:
        yield from tracked(workspace, catalogue, name, LAYERS[name], "features", lambda s: work(context, workspace, s))

    return layer


def _checks(
    context: dg.AssetExecutionContext, build: Build, absent: Mapping[str, str]
) -> Iterator[dg.AssetCheckResult]:
    tests = {test.name: test for test in build.tests}
    for spec in context.assets_def.check_specs:
        model = spec.asset_key.path[-1]
        if spec.key not in context.selected_asset_check_keys:
            continue
        if model in absent:
            yield skipped_check(spec.asset_key, spec.name, absent[model])
        elif test := tests.get(spec.name):
            yield dg.AssetCheckResult(
                asset_key=spec.asset_key,
                check_name=spec.name,
                passed=not test.failing_rows,
                severity=dg.AssetCheckSeverity.ERROR if test.is_blocking else dg.AssetCheckSeverity.WARN,
                metadata={"failing_rows": test.failing_rows},
            )
        elif spec.blocking and model not in build.seconds and model not in build.withheld:
            reason = "The table is unchanged since it passed."
            yield dg.AssetCheckResult(asset_key=spec.asset_key, check_name=spec.name, passed=True, description=reason)
