"""An experiment per question, a run per fit, and a child run per candidate."""

import logging
import pickle
import time
from collections.abc import Mapping

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from learnloop.charts import Chart
from learnloop.home import Home
from learnloop.intake.snapshot import Snapshot
from learnloop.steps import Fit
from learnloop_ml.core.report import Parameters, Report

logging.getLogger("mlflow").setLevel(logging.WARNING)


def log_fit(home: Home, fit: Fit, report: Report, charts: list[Chart], snapshot: Snapshot) -> str:
    """Record a fit, and return the address of its run."""
    home.mlflow.mkdir(parents=True, exist_ok=True)
    # Processes that race to create the store crash in its migrations.
    with FileLock(home.mlflow / "lock"):
        client = MlflowClient(f"sqlite:///{home.mlflow / 'mlflow.db'}")
        known = client.get_experiment_by_name(fit.name)
        artifacts = (home.mlflow / "artifacts" / fit.name).as_uri()
        experiment = known.experiment_id if known else client.create_experiment(fit.name, artifacts)
    origin = {"as_of": str(snapshot.as_of), "data_fingerprint": snapshot.fingerprint}

    def log_run(name: str, parameters: Parameters, metrics: Mapping[str, float], tags: dict[str, str]) -> str:
        run_id: str = client.create_run(experiment, run_name=name, tags=tags).info.run_id
        now = int(time.time() * 1000)
        client.log_batch(
            run_id,
            [Metric(key, value, now, 0) for key, value in metrics.items()],
            [Param(key, str(value)) for key, value in {**origin, **parameters}.items()],
        )
        client.set_terminated(run_id)
        return run_id

    winner = report.candidate(report.winner)
    parent = log_run(str(snapshot.as_of), {**report.parameters, "winner": winner.name}, winner.metrics, {})
    for candidate in report.candidates:
        log_run(candidate.name, candidate.parameters, candidate.metrics, {"mlflow.parentRunId": parent})
    with home.scratch() as scratch:
        for name, table in report.tables.items():
            table.write_parquet(scratch / f"{name}.parquet")
        for number, chart in enumerate(charts):
            chart.figure.write_json(scratch / f"chart_{number}.json")
        (scratch / "model.pickle").write_bytes(pickle.dumps(report.model))
        client.log_artifacts(parent, str(scratch))
    return f"http://127.0.0.1:5000/#/experiments/{experiment}/runs/{parent}"
