"""Scores of predicted probabilities."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, roc_auc_score

SMALLEST_PROBABILITY = 1e-6


def log_losses(labels: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Each row's log loss."""
    probability = np.clip(np.asarray(predicted, dtype=float), SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    return -np.log(np.where(np.asarray(labels, dtype=bool), probability, 1 - probability))


def log_loss(labels: ArrayLike, predicted: ArrayLike) -> float:
    return float(log_losses(labels, predicted).mean())


def calibration_table(labels: ArrayLike, predicted: ArrayLike, bins: int = 10) -> pl.DataFrame:
    """The mean prediction and the observed rate in bins of about equal size. Equal predictions share a bin."""
    return (
        pl.DataFrame({"observed": np.asarray(labels, dtype=float), "predicted": np.asarray(predicted, dtype=float)})
        .group_by(bin=(pl.col("predicted").rank("min").cast(pl.Int64) - 1) * bins // pl.len())
        .agg(pl.col("predicted").mean(), pl.col("observed").mean(), rows=pl.len())
        .sort("bin")
        .drop("bin")
    )


def probability_metrics(labels: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Log loss, Brier score and calibration error, and the two areas where both outcomes occur."""
    outcomes, probabilities = np.asarray(labels, dtype=bool), np.asarray(predicted, dtype=float)
    bins = calibration_table(outcomes, probabilities)
    metrics = {
        "log_loss": log_loss(outcomes, probabilities),
        "brier": float(np.mean((probabilities - outcomes) ** 2)),
        "calibration_error": float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["rows"])),
    }
    if 0 < outcomes.sum() < len(outcomes):
        metrics["auc"] = float(roc_auc_score(outcomes, probabilities))
        metrics["pr_auc"] = float(average_precision_score(outcomes, probabilities))
    return metrics
