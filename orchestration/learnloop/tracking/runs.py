"""An experiment and a registered model per question, a run and a version per fit, and a child run per candidate."""

import re
import time
from collections.abc import Mapping
from html import escape
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Metric, Param
from mlflow.models import Model as ModelFile

from learnloop.charts import Chart
from learnloop.home import Home
from learnloop.settings import Settings
from learnloop.steps import Fit, Inputs
from learnloop.tracking.address import server_url
from learnloop.tracking.model import RegisteredModel, save_model
from learnloop.tracking.store import open_client
from learnloop_ml.core.report import Parameters, Report

ALIAS = "champion"


def log_fit(
    fit: Fit, inputs: Inputs, report: Report, charts: list[Chart], contest: Mapping[str, float], verdict: str
) -> tuple[str, str]:
    """Record a fit and register its model. Returns the version, and the address of the run."""
    home = inputs.store.home
    client = open_client(home, inputs.settings)
    experiment = _prepare(client, home, fit)
    origin = {"as_of": str(inputs.as_of), "data_fingerprint": inputs.snapshot.fingerprint}
    now = int(time.time() * 1000)

    def start_run(name: str, parameters: Parameters, metrics: Mapping[str, float], tags: dict[str, str]) -> str:
        run_id: str = client.create_run(experiment, run_name=name, tags=tags).info.run_id
        client.log_batch(
            run_id,
            [Metric(_key(key), float(value), now, 0) for key, value in metrics.items() if value is not None],
            [Param(_key(key), str(value)) for key, value in {**parameters, **origin}.items()],
        )
        return run_id

    winner = report.candidate(report.winner)
    choice = {"winner": winner.name, "baseline": report.baseline, "deciding_metric": report.metric}
    parameters = {"seed": inputs.settings.seed, **winner.parameters, **report.parameters, **choice}
    note = "\n\n".join([verdict, *report.notes])
    parent = start_run(str(inputs.as_of), parameters, {**winner.metrics, **contest}, {"mlflow.note.content": note})
    for candidate in report.candidates:
        role = {report.baseline: "baseline", report.winner: "winner"}.get(candidate.name, "candidate")
        tags = {"mlflow.parentRunId": parent, "role": role}
        client.set_terminated(start_run(candidate.name, candidate.parameters, candidate.metrics, tags))

    logged = client.create_logged_model(experiment, fit.name, parent, params=origin)
    with home.scratch() as scratch:
        _write_artifacts(scratch / "run", fit, report, charts, inputs.settings)
        client.log_artifacts(parent, str(scratch / "run"))
        save_model(
            scratch / "model",
            RegisteredModel(report.model, dict(inputs.grains), inputs.as_of),
            report.trial.model if report.trial else None,
            ModelFile(artifact_path=logged.artifact_location, run_id=parent, model_id=logged.model_id),
        )
        client.log_model_artifacts(logged.model_id, str(scratch / "model"))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(parent, [LoggedModelOutput(logged.model_id, 0)])
    registered = client.create_model_version(
        fit.name, logged.artifact_location, parent, origin, description=verdict, model_id=logged.model_id
    )
    client.set_terminated(parent)
    page = f"#/experiments/{experiment}/runs/{parent}?workflowType=machine_learning"
    return str(registered.version), f"{server_url(home, inputs.settings)}/{page}"


def set_champion(home: Home, settings: Settings, name: str, version: str | None) -> None:
    client = open_client(home, settings)
    if version:
        client.set_registered_model_alias(name, ALIAS, version)
    else:
        client.delete_registered_model_alias(name, ALIAS)


def _prepare(client: MlflowClient, home: Home, fit: Fit) -> str:
    """The question's experiment and registered model, made on first use."""
    if not client.search_registered_models(f"name = '{fit.name}'"):
        client.create_registered_model(fit.name, description=fit.description)
    if known := client.get_experiment_by_name(fit.name):
        if known.lifecycle_stage == "deleted":
            client.restore_experiment(known.experiment_id)
        return str(known.experiment_id)
    # The kind makes MLflow open on the table of runs, and not on its pages for language models.
    tags = {"mlflow.note.content": fit.description, "mlflow.experimentKind": "custom_model_development"}
    return str(client.create_experiment(fit.name, (home.mlflow / "artifacts" / fit.name).as_uri(), tags))


def _key(name: str) -> str:
    """MLflow refuses most punctuation in a name, and a plan's name may be part of one."""
    return re.sub(r"[^\w\-. ]", "_", name.replace("@", "_at_"))[:250]


def _write_artifacts(folder: Path, fit: Fit, report: Report, charts: list[Chart], settings: Settings) -> None:
    folder.mkdir()
    (folder / "settings.json").write_text(settings.model_dump_json(indent=1, exclude={"intake", "outreach"}), "utf-8")
    for name, table in report.tables.items():
        table.write_parquet(folder / f"{name}.parquet")
    # MLflow shows a page in a frame that cannot load its neighbours, so one page holds all charts and Plotly itself.
    sections = [
        f"<h2>{escape(chart.title)}</h2><p>{escape(chart.reading)}</p>"
        + chart.figure.to_html(full_html=False, include_plotlyjs=number == 0, config={"displayModeBar": False})
        for number, chart in enumerate(charts)
    ]
    if sections:
        head = f'<!doctype html><meta charset="utf-8"><title>{escape(fit.title)}</title>'
        (folder / "charts.html").write_text(f'{head}<body style="font-family: system-ui">{"".join(sections)}', "utf-8")
