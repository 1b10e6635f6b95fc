"""A fitted model in MLflow's own format, which `mlflow.pyfunc.load_model` opens wherever learnloop is installed."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import polars as pl
from mlflow.models import Model as ModelFile

from learnloop.home.status import Status
from learnloop_ml.core.fit_result import Model

LIBRARIES = (
    "learnloop",
    "equinox",
    "implicit",
    "jax",
    "lightgbm",
    "mlflow",
    "numba",
    "numpy",
    "polars",
    "scikit-learn",
    "scipy",
)


@dataclass(frozen=True)
class RegisteredModel:
    model: Model
    grains: Mapping[str, Sequence[str]]
    as_of: date

    def predict(self, model_input: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
        """Score polars or pandas frames, given by table name, for the day in `as_of` or else that of the fit."""
        tables = {
            name: (frame if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame).lazy()).sort(self.grains[name])
            for name, frame in model_input.items()
            if self.grains.get(name)
        }
        return self.model.predict(tables, date.fromisoformat(str(model_input.get("as_of", self.as_of))))


def save_model(
    folder: Path, model: RegisteredModel, validation_model: Model | None, status: Status, description: ModelFile
) -> None:
    data = folder.with_name("fitted")
    data.mkdir()
    (data / "model.pickle").write_bytes(pickle.dumps(model))
    (data / "status.json").write_text(status.model_dump_json(), "utf-8")
    if validation_model is not None:
        (data / "validation.pickle").write_bytes(pickle.dumps(validation_model))
    # Inferring the requirements would take seconds.
    requirements = [f"{name}=={version(name)}" for name in LIBRARIES]
    mlflow.pyfunc.save_model(
        str(folder),
        loader_module=__name__,
        data_path=str(data),
        mlflow_model=description,
        pip_requirements=requirements,
    )


def _load_pyfunc(data: str) -> RegisteredModel:
    """MLflow calls this by name."""
    model: RegisteredModel = pickle.loads(Path(data, "model.pickle").read_bytes())
    return model
