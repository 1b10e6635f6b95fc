"""The one evaluator that every candidate faces."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import expit, logit

from learnloop_ml.churn.entrants import BASE_RATE, BLEND, RULE
from learnloop_ml.core.calibration import Calibration, log_odds
from learnloop_ml.core.metrics import log_loss, probability_metrics

CLEAR_LEAD_IN_STANDARD_ERRORS = 2
CALIBRATION_PRIOR_SD = 0.05


def top_tenth_precision(happened: np.ndarray, chances: np.ndarray) -> float:
    """Those who tie at the edge share the places left, so the order of the rows does not matter."""
    places = max(len(chances) // 10, 1)
    edge = np.sort(chances)[-places]
    above = chances > edge
    return float((happened[above].sum() + (places - above.sum()) * happened[chances == edge].mean()) / places)


def risk_metrics(happened: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    """`precision` and `recall` are for flagging all whose chance is a half or more."""
    metrics, flagged = probability_metrics(happened, chances), chances >= 0.5
    if flagged.any():
        metrics["precision"] = float(happened[flagged].mean())
    if happened.any():
        metrics["recall"] = float(flagged[happened].mean())
        metrics["top_tenth_precision"] = top_tenth_precision(happened, chances)
        metrics["top_tenth_lift"] = metrics["top_tenth_precision"] / float(happened.mean())
    return metrics


def choose_winner(later: pl.DataFrame, predictions: Mapping[str, np.ndarray]) -> str:
    """The blend stands unless a model clearly beats it, and either must beat the baselines.

    The best of several close scores is mostly luck, and on the days that followed it did worse than the blend.
    """
    losses = {name: log_loss(later["happened"], chances) for name, chances in predictions.items()}
    finalists = [name for name in losses if name in (BASE_RATE, RULE, BLEND)]
    if BLEND in losses:
        finalists += [name for name in losses if _clearly_leads(later, predictions[name], predictions[BLEND])]
    return min(finalists, key=losses.__getitem__)


def fit_calibration(later: pl.DataFrame, chances: np.ndarray) -> Calibration:
    """Platt's slope, turned about the point that keeps the mean chance.

    The level is left to the refit, which has seen the later days too; carrying their shift forward copies a season.
    """
    # Snapshots of one outcome are not separate evidence, so the prior tightens with their number.
    prior_sd = CALIBRATION_PRIOR_SD * np.sqrt(later["outcome"].n_unique() / len(later))
    raw = log_odds(chances)
    pivot = float(np.average(raw, weights=chances * (1 - chances)))
    levelled = expit(raw + logit(later["happened"].mean()) - logit(chances.mean()))
    slope = Calibration.fit(later["happened"], levelled, prior_sd).slope
    return Calibration((1 - slope) * pivot, slope)


def _clearly_leads(later: pl.DataFrame, chances: np.ndarray, rival: np.ndarray) -> bool:
    """A learner's snapshots go right or wrong together, so the standard error is taken over learners."""
    sign = np.where(later["happened"], -1, 1)
    gain = np.logaddexp(0, sign * log_odds(rival)) - np.logaddexp(0, sign * log_odds(chances))
    gains = np.bincount(later["learner_id"].rank("dense").to_numpy() - 1, gain)
    return bool(gains.mean() > CLEAR_LEAD_IN_STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))
