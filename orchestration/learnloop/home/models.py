"""The home's copy of each model that serves, so that scoring needs no MLflow."""

import pickle
from datetime import date

import polars as pl

from learnloop.home import Home
from learnloop.util.files import replacing, write_text
from learnloop_ml.core.fit_result import Model, Tables

# A fit's step tries its champion on the day's tables, and the scoring step in the same process takes over the result.
_tried: dict[str, tuple[str, dict[str, pl.DataFrame]]] = {}


def serve(home: Home, name: str, model: Model, version: str) -> None:
    """`version` is the model's number in the registry."""
    withdraw(home, name)
    with replacing(home.models / f"{name}.pickle") as draft:
        draft.write_bytes(pickle.dumps(model))
    write_text(home.models / f"{name}.version", version)


def withdraw(home: Home, name: str) -> None:
    for suffix in ("version", "pickle"):
        (home.models / f"{name}.{suffix}").unlink(missing_ok=True)


def served_version(home: Home, name: str) -> str | None:
    path = home.models / f"{name}.version"
    return path.read_text(errors="replace") if path.exists() else None


def served_model(home: Home, name: str) -> Model | None:
    if served_version(home, name) is None:
        return None
    model: Model = pickle.loads((home.models / f"{name}.pickle").read_bytes())
    return model


def keep_predictions(name: str, key: str, predictions: dict[str, pl.DataFrame]) -> None:
    """`key` is from `predictions_key`."""
    _tried[name] = key, predictions


def predict(model: Model, name: str, key: str, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
    kept_key, predictions = _tried.pop(name, ("", {}))
    return predictions if kept_key == key else model.predict(tables, as_of)


def predictions_key(home: Home, inputs_version: str, version: str | None) -> str:
    return f"{home.root} {inputs_version} {version}"
