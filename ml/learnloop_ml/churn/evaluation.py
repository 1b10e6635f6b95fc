"""The one evaluator that every candidate faces."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import expit, logit

from learnloop_ml.churn.candidates import BASE_RATE, BLEND, RULE
from learnloop_ml.core.calibration import Calibration, log_odds
from learnloop_ml.core.metrics import log_loss, probability_metrics

CLEAR_LEAD_IN_STANDARD_ERRORS = 2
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
    """The blend stands unless a model clearly beats it, and either must beat the baselines.

    The best of several close scores is mostly luck, and on the days that followed it did worse than the blend.
    """
    losses = {name: log_loss(validation["label"], probabilities) for name, probabilities in predictions.items()}
    finalists = [name for name in losses if name in (BASE_RATE, RULE, BLEND)]
    if BLEND in losses:
        finalists += [name for name in losses if _clearly_leads(validation, predictions[name], predictions[BLEND])]
    return min(finalists, key=losses.__getitem__)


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


def _clearly_leads(validation: pl.DataFrame, probabilities: np.ndarray, rival: np.ndarray) -> bool:
    """A learner's snapshots go right or wrong together, so the standard error is taken over learners."""
    sign = np.where(validation["label"], -1, 1)
    gain = np.logaddexp(0, sign * log_odds(rival)) - np.logaddexp(0, sign * log_odds(probabilities))
    gains = np.bincount(validation["learner_id"].rank("dense").to_numpy() - 1, gain)
    return bool(gains.mean() > CLEAR_LEAD_IN_STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))
