"""A `Fit` as an asset: train, record in MLflow, and put the model in service."""

import pickle
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from learnloop.files import replacing
from learnloop.pipeline.workspace import Workspace
from learnloop.status import Comparison, recording
from learnloop.steps import Fit, Inputs
from learnloop.tracking.runs import log_fit
from learnloop_ml.core.errors import NotEnoughData


def fit_asset(fit: Fit, area: str, grains: Mapping[str, Sequence[str]]) -> dg.AssetsDefinition:
    @dg.asset(name=fit.name, description=fit.description, group_name=area, deps=list(grains), kinds={"mlflow"})
    def asset(workspace: Workspace) -> dg.MaterializeResult:
        home = workspace.home()
        in_service = home.models / f"{fit.name}.pickle"
        with recording(home, fit.name, fit.title, area) as status:
            inputs = Inputs(*workspace.open(), grains)
            status.as_of = inputs.as_of
            try:
                report = fit.run(inputs)
            except NotEnoughData as reason:
                status.state, status.reason, status.absent = "skipped", str(reason), {fit.name: str(reason)}
                in_service.unlink(missing_ok=True)
                inputs.store.publish(None, fit.name)
                return dg.MaterializeResult(metadata={"skipped": str(reason)})

            charts = fit.charts(report)
            link = log_fit(home, fit, report, charts, inputs.snapshot)
            for path in (in_service, home.models / fit.name / f"{inputs.as_of}.pickle"):
                with replacing(path) as draft:
                    draft.write_bytes(pickle.dumps(report.model))
            inputs.store.publish(None, fit.name)
            status.notes, status.charts = report.notes, [chart.saved() for chart in charts]
            status.metrics = dict(report.candidate(report.winner).metrics)
            status.comparison = Comparison(
                metric=report.metric,
                higher_is_better=report.higher_is_better,
                winner=report.winner,
                score=report.score(report.winner),
                baseline=report.baseline,
                baseline_score=report.score(report.baseline),
            )
        facts: dict[str, Any] = {
            "as_of": str(inputs.as_of),
            "winner": report.winner,
            "mlflow_run": dg.MetadataValue.url(link),
        }
        return dg.MaterializeResult(
            metadata=facts | {name: float(value or 0) for name, value in status.metrics.items()}
        )

    return asset
