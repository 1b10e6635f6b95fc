"""A `Fit` as an asset."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from learnloop.defs.catalogue import Catalogue
from learnloop.defs.events import numbers, skipped_check, tracked, warning_check
from learnloop.defs.workspace import Workspace
from learnloop.home.status import Status
from learnloop.registry.training import Trainer
from learnloop.steps import Fit


def fit_asset(fit: Fit, catalogue: Catalogue) -> dg.AssetsDefinition:
    area = catalogue.areas[fit.name]

    def work(workspace: Workspace, status: Status) -> Iterator[Any]:
        with workspace.home().lock(f"fit-{fit.name}"):
            store, settings = workspace.open(catalogue)
            Trainer(fit, catalogue.inputs(fit, store, settings), settings).run(status, workspace.retrain)
        facts: dict[str, Any] = {"as_of": str(store.manifest.as_of)}
        if result := status.comparison:
            facts |= numbers(status.metrics | {f"baseline_{result.metric}": result.baseline_score})
            facts |= {"winner": result.winner, "trained_as_of": str(status.trained_as_of)}
            facts["mlflow_run"] = dg.MetadataValue.url(str(status.run_url))
        else:
            facts["skipped"] = status.reason
        yield dg.MaterializeResult(metadata=facts, data_version=dg.DataVersion(store.versions.data(fit.name)))
        if status.state == "skipped":
            yield skipped_check(fit.name, "beats_baseline", status.reason)
        else:
            yield warning_check(fit.name, "beats_baseline", status.warnings)

    @dg.asset(
        name=fit.name,
        description=fit.description,
        group_name=area,
        deps=list(catalogue.reads(fit)),
        code_version=catalogue.code_versions[fit.name],
        kinds={"mlflow"},
        check_specs=[dg.AssetCheckSpec("beats_baseline", asset=fit.name, description="On days that it had not seen.")],
    )
    def asset(workspace: Workspace) -> Iterator[Any]:
        yield from tracked(workspace, catalogue, fit.name, fit.title, area, lambda status: work(workspace, status))

    return asset
