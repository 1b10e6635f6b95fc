"""Scores of predicted probabilities."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, roc_auc_score

SMALLEST_PROBABILITY = 1e-6


def log_loss(happened: ArrayLike, predicted: ArrayLike) -> float:
    chance = np.clip(np.asarray(predicted, dtype=float), SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    return float(-np.log(np.where(np.asarray(happened, dtype=bool), chance, 1 - chance)).mean())


def calibration_table(happened: ArrayLike, predicted: ArrayLike, bins: int = 10) -> pl.DataFrame:
    """The mean prediction and the observed rate in bins of about equal size. Equal predictions share a bin."""
    return (
        pl.DataFrame({"observed": np.asarray(happened, dtype=float), "predicted": np.asarray(predicted, dtype=float)})
        .group_by(bin=(pl.col("predicted").rank("min").cast(pl.Int64) - 1) * bins // pl.len())
        .agg(pl.col("predicted").mean(), pl.col("observed").mean(), rows=pl.len())
        .sort("bin")
        .drop("bin")
    )


def probability_metrics(happened: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Log loss, Brier score and calibration error, and the two areas where both outcomes occur."""
    outcomes, chances = np.asarray(happened, dtype=bool), np.asarray(predicted, dtype=float)
    bins = calibration_table(outcomes, chances)
    metrics = {
        "log_loss": log_loss(outcomes, chances),
        "brier": float(np.mean((chances - outcomes) ** 2)),
        "calibration_error": float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["rows"])),
    }
    if 0 < outcomes.sum() < len(outcomes):
        metrics["auc"] = float(roc_auc_score(outcomes, chances))
        metrics["pr_auc"] = float(average_precision_score(outcomes, chances))
    return metrics
