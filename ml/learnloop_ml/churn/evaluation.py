"""The one evaluator that every candidate faces."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import expit, logit

from learnloop_ml.churn.candidates import BLEND
from learnloop_ml.core.calibration import Calibration, log_odds
from learnloop_ml.core.evidence import standard_errors
from learnloop_ml.core.metrics import log_losses, probability_metrics

LEAD_OVER_BLEND = 3
"""In standard errors, which leave out that one season's luck is shared by all learners."""
CALIBRATION_PRIOR_SD = 0.05


def top_tenth_precision(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Those who tie at the edge share the places left, so the order of the rows does not matter."""
    places = max(len(probabilities) // 10, 1)
    edge = np.sort(probabilities)[-places]
    above = probabilities > edge
    return float((labels[above].sum() + (places - above.sum()) * labels[probabilities == edge].mean()) / places)


def risk_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """`precision` and `recall` are for flagging all whose chance is a half or more."""
    metrics, flagged = probability_metrics(labels, probabilities), probabilities >= 0.5
    if flagged.any():
        metrics["precision"] = float(labels[flagged].mean())
    if labels.any():
        metrics["recall"] = float(flagged[labels].mean())
        metrics["top_tenth_precision"] = top_tenth_precision(labels, probabilities)
        metrics["top_tenth_lift"] = metrics["top_tenth_precision"] / float(labels.mean())
    return metrics


def choose_winner(validation: pl.DataFrame, predictions: Mapping[str, np.ndarray]) -> str:
    """The blend stands unless another candidate clearly beats it.

    The best of several close scores is mostly luck, and on the days that followed it did worse than the blend.
    """
    losses = {name: log_losses(validation["label"], probabilities) for name, probabilities in predictions.items()}
    finalists = list(losses)
    if BLEND in losses:
        # A learner's snapshots go right or wrong together, so the standard error is taken over learners.
        learner = validation["learner_id"].rank("dense").to_numpy() - 1
        leads = {name: standard_errors(losses[BLEND] - losses[name], learner) for name in losses}
        finalists = [BLEND, *(name for name in losses if leads[name] > LEAD_OVER_BLEND)]
    return min(finalists, key=lambda name: losses[name].mean())


def fit_calibration(validation: pl.DataFrame, probabilities: np.ndarray) -> Calibration:
    """Platt's slope, turned about the point that keeps the mean chance.

    The level is left to the refit, which has seen the later days too; carrying their shift forward copies a season.
    """
    # Snapshots of one outcome are not separate evidence, so the prior tightens with their number.
    prior_sd = CALIBRATION_PRIOR_SD * np.sqrt(validation["outcome"].n_unique() / len(validation))
    raw = log_odds(probabilities)
    pivot = float(np.average(raw, weights=probabilities * (1 - probabilities)))
    levelled = expit(raw + logit(validation["label"].mean()) - logit(probabilities.mean()))
    slope = Calibration.fit(validation["label"], levelled, prior_sd).slope
    return Calibration((1 - slope) * pivot, slope)
