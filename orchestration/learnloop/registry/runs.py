"""An experiment and a registered model per question, a run and a version per fit, and a child run per candidate."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path

import polars as pl
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, LoggedModelOutput, Metric, Param
from mlflow.models import Model as ModelFile

from learnloop.charts import Chart
from learnloop.home import Home
from learnloop.home.status import Status
from learnloop.registry.address import server_url
from learnloop.registry.model import RegisteredModel, save_model
from learnloop.registry.store import open_client
from learnloop.settings import Settings
from learnloop.steps import Fit, Inputs
from learnloop_ml.core.fit_result import FitResult, Parameters

PREVIEW_ROWS = 10_000


@dataclass(frozen=True)
class Training:
    """A finished fit, with all that its run records."""

    result: FitResult
    charts: list[Chart]
    status: Status
    started: float
    """In seconds since 1970."""
    seconds: float
    verdict: str
    """Why it was promoted, or was not."""
    scores: Mapping[str, float]
    """Its own and the champion's, on the same days."""


def log_fit(fit: Fit, inputs: Inputs, settings: Settings, training: Training) -> str:
    """Record a fit and register its model. Returns the number of the new version."""
    home, result, versions = inputs.store.home, training.result, inputs.store.versions
    client = open_client(home, settings)
    experiment = _prepare(client, home, fit)
    origin = {"as_of": str(inputs.as_of), "data_fingerprint": inputs.manifest.fingerprint}
    started, ended = int(training.started * 1000), int((training.started + training.seconds) * 1000)

    def start_run(name: str, parameters: Parameters, metrics: Mapping[str, float], tags: dict[str, str]) -> str:
        run_id: str = client.create_run(experiment, started, tags, name).info.run_id
        client.log_batch(
            run_id,
            [Metric(_key(key), float(value), ended, 0) for key, value in metrics.items() if value is not None],
            [Param(_key(key), str(value)) for key, value in {**parameters, **origin}.items()],
        )
        return run_id

    winner = result.candidate(result.winner)
    choice = {"winner": winner.name, "baseline": result.baseline, "deciding_metric": result.metric}
    parameters = {"seed": settings.seed, **winner.parameters, **result.parameters, **choice}
    metrics = {**winner.metrics, **training.scores, "training_seconds": training.seconds}
    left_out = [f"{name} was left out: {reason}." for name, reason in result.left_out.items()]
    tags = {"mlflow.note.content": "\n\n".join([training.verdict, *result.notes, *left_out])}
    parent = start_run(str(inputs.as_of), parameters, metrics, tags)
    client.log_inputs(parent, [DatasetInput(_dataset(inputs, name)) for name in inputs])
    for candidate in result.candidates:
        role = {result.baseline: "baseline", result.winner: "winner"}.get(candidate.name, "candidate")
        child = start_run(
            candidate.name, candidate.parameters, candidate.metrics, {"mlflow.parentRunId": parent, "role": role}
        )
        client.set_terminated(child, end_time=ended)

    page = f"#/experiments/{experiment}/runs/{parent}?workflowType=machine_learning"
    status = training.status.model_copy(update={"run_url": f"{server_url(home, settings)}/{page}"})
    logged = client.create_logged_model(experiment, fit.name, parent, params=origin)
    with home.scratch() as scratch:
        _write_artifacts(scratch / "run", fit, result, training.charts, settings)
        client.log_artifacts(parent, str(scratch / "run"))
        _list_tables(client, parent, result)
        save_model(
            scratch / "model",
            RegisteredModel(result.model, dict(inputs.grains), inputs.as_of),
            result.validation.model if result.validation else None,
            status,
            ModelFile(artifact_path=logged.artifact_location, run_id=parent, model_id=logged.model_id),
        )
        client.log_model_artifacts(logged.model_id, str(scratch / "model"))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(parent, [LoggedModelOutput(logged.model_id, 0)])
    tags = origin | {"definition": versions.definition(fit.name), "data_version": versions.inputs(fit.name)}
    registered = client.create_model_version(
        fit.name, logged.artifact_location, parent, tags, description=training.verdict, model_id=logged.model_id
    )
    client.set_terminated(parent, end_time=ended)
    return str(registered.version)


def _dataset(inputs: Inputs, name: str) -> Dataset:
    """A table that the fit read: its name, version and columns, and none of its rows."""
    columns = [{"name": column, "type": _column_type(kind)} for column, kind in inputs[name].collect_schema().items()]
    source = json.dumps({"uri": f"features/{name}"})
    return Dataset(name, inputs.store.versions.data(name), "local", source, json.dumps({"mlflow_colspec": columns}))


def _column_type(kind: pl.DataType) -> str:
    """MLflow's name for it."""
    if kind.is_numeric():
        return "long" if kind.is_integer() else "double"
    if kind.is_temporal():
        return "datetime"
    return {pl.Boolean: "boolean", pl.String: "string"}.get(kind.base_type(), "any")


def _list_tables(client: MlflowClient, run_id: str, result: FitResult) -> None:
    """MLflow's page previews JSON tables, and not Parquet."""
    for name, table in result.tables.items():
        shown = table.head(PREVIEW_ROWS).with_columns(pl.selectors.temporal().cast(pl.String))
        client.log_table(run_id, shown.to_dict(as_series=False), f"{name}.json")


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


def _write_artifacts(folder: Path, fit: Fit, result: FitResult, charts: list[Chart], settings: Settings) -> None:
    folder.mkdir()
    (folder / "settings.json").write_text(settings.model_dump_json(indent=1, exclude={"intake", "outreach"}), "utf-8")
    for name, table in result.tables.items():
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
