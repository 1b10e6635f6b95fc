"""Whether a choice of model beats its baseline, by more than noise and on cases that did not choose it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

FEWEST_CASES = 20
"""No verdict rests on fewer learners or, for an outcome of yes or no, on fewer with the rarer outcome."""
CLEAR_LEAD = 2.0
"""In standard errors."""


@dataclass(frozen=True)
class Evidence:
    score: float
    """Each held-out case is scored by the candidate that the other half of the held-out days chose."""
    baseline_score: float
    cases: int
    lead: float
    """In standard errors. Below zero the baseline did better."""


def weigh_evidence(
    losses: Mapping[str, np.ndarray],
    winner: str,
    baseline: str,
    days: ArrayLike,
    learners: pl.Series | np.ndarray | None = None,
    labels: ArrayLike | None = None,
    repeats: ArrayLike | None = None,
    choose: Callable[[np.ndarray], str] | None = None,
    to_metric: Callable[[float], float] = float,
) -> Evidence:
    """The best of several scores flatters its model. So each half of the days picks a candidate, and the other judges.

    Args:
        losses: Each candidate's loss on each held-out row; lower is better.
        winner: The candidate that all rows chose. If it is the baseline, its score is the baseline's.
        days: Each row's day, or any other value that orders rows in time.
        learners: Each row's learner, as one learner's rows go right or wrong together. By default all differ.
        labels: Each row's outcome, where that is yes or no.
        repeats: How many like cases each row stands for, where rows are counts and have no `learners`.
        choose: Picks a candidate from the rows that a mask marks. By default the least loss wins.
        to_metric: Turns a mean loss into the fit's metric.
    """
    rows = len(losses[baseline])
    sizes = np.ones(rows) if repeats is None else np.asarray(repeats, dtype=float)
    groups = np.arange(rows) if learners is None else pl.Series(learners).rank("dense").to_numpy().astype(int) - 1

    def least_loss(mask: np.ndarray) -> str:
        return min(losses, key=lambda name: sizes[mask] @ losses[name][mask])

    def count(mask: np.ndarray) -> int:
        return int(sizes[mask].sum()) if learners is None else len(np.unique(groups[mask]))

    judged = np.array(losses[winner], dtype=float)
    is_later = _later_half(np.asarray(days), groups)
    if winner != baseline and is_later.any():
        for half in (is_later, ~is_later):
            judged[half] = losses[(choose or least_loss)(~half)][half]
    sides = [np.ones(rows, bool)] if labels is None else [np.asarray(labels) == side for side in (True, False)]
    return Evidence(
        score=to_metric(float(np.average(judged, weights=sizes))),
        baseline_score=to_metric(float(np.average(losses[baseline], weights=sizes))),
        cases=min(count(side) for side in sides),
        lead=standard_errors(losses[baseline] - judged, groups, sizes),
    )


def standard_errors(gains: np.ndarray, groups: np.ndarray, repeats: np.ndarray | None = None) -> float:
    """How far the mean gain is from zero. `groups` numbers the rows that are not independent of one another."""
    sizes = np.ones(len(gains)) if repeats is None else repeats
    mean = np.average(gains, weights=sizes)
    variance = np.sum(np.bincount(groups, np.sqrt(sizes) * (gains - mean)) ** 2)
    return float(mean * sizes.sum() / np.sqrt(variance + 1e-12))


def _later_half(days: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Where all rows are of one day, the learners are halved."""
    distinct, counts = np.unique(days, return_counts=True)
    if len(distinct) == 1:
        return groups % 2 == 1
    last_of_first_half = np.abs(counts.cumsum()[:-1] - len(days) / 2).argmin()
    return days > distinct[last_of_first_half]
