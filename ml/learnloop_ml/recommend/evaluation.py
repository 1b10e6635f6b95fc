"""How a ranker did on the held-out windows."""

import operator
from collections.abc import Callable

import numpy as np
import polars as pl

from learnloop_ml.core.evidence import Evidence, standard_errors, weigh_evidence
from learnloop_ml.recommend.candidates import LIST_LENGTH, Candidates
from learnloop_ml.recommend.groups import SCORERS
from learnloop_ml.recommend.metrics import coverage, list_metrics
from learnloop_ml.recommend.windows import Window

METRIC = f"ndcg_at_{LIST_LENGTH}"
LENGTHS = range(5, LIST_LENGTH + 1)
RESAMPLES = 400
LEAD_OVER_USUAL = 3
"""In standard errors. The best of some thirty close scores is mostly luck, and loses on the days that follow."""

Outcome = list[np.ndarray]
"""A ranker's lists in each window."""


class Evaluator:
    """Every interval comes from the same resamples of learners, so comparisons are paired."""

    def __init__(self, windows: list[Window], seed: int) -> None:
        self._windows = windows
        self._is_cold = np.concatenate([window.is_cold for window in windows])
        # A learner who is in several windows is drawn with all of them.
        distinct, learner = np.unique(np.concatenate([window.learners for window in windows]), return_inverse=True)
        self.learners, self._learner = len(distinct), learner
        even = np.full(self.learners, 1 / self.learners)
        draws = np.random.default_rng(seed).multinomial(self.learners, even, RESAMPLES)[:, learner]
        self._resamples = draws / draws.sum(axis=1, keepdims=True)

    def outcome(self, lists: Callable[[Candidates], np.ndarray]) -> Outcome:
        return [lists(window.candidates) for window in self._windows]

    def _scores(self, outcome: Outcome, length: int = LIST_LENGTH) -> dict[str, np.ndarray]:
        each = [list_metrics(lists, one.wanted, length) for lists, one in zip(outcome, self._windows, strict=True)]
        return {name: np.concatenate([scores[name] for scores in each]) for name in each[0]}

    def metrics(self, outcome: Outcome) -> dict[str, float]:
        scores = self._scores(outcome)
        metrics = {f"{name}_at_{LIST_LENGTH}": values.mean() for name, values in scores.items()}
        metrics["ndcg_lower"], metrics["ndcg_upper"] = _interval(self._resamples @ scores["ndcg"])
        for name, rows in {"cold": self._is_cold, "warm": ~self._is_cold}.items():
            if rows.any():
                metrics[f"ndcg_{name}"] = scores["ndcg"][rows].mean()
        metrics["coverage"] = coverage(outcome[0], self._windows[0].offered)
        return {name: float(value) for name, value in metrics.items()}

    def choose(self, outcomes: dict[str, Outcome], usual: str) -> str:
        """The `usual` ranker stands, unless another clearly beats it or a single scorer serves everyone as well."""
        return _choose(self._losses(outcomes), usual, self._learner)

    def evidence(self, outcomes: dict[str, Outcome], usual: str, baseline: str) -> Evidence:
        losses = self._losses(outcomes)
        days = np.concatenate([np.full(len(window.learners), window.start) for window in self._windows])

        def choose(is_kept: np.ndarray) -> str:
            return _choose({name: each[is_kept] for name, each in losses.items()}, usual, self._learner[is_kept])

        winner = _choose(losses, usual, self._learner)
        return weigh_evidence(losses, winner, baseline, days, self._learner, choose=choose, to_metric=operator.neg)

    def _losses(self, outcomes: dict[str, Outcome]) -> dict[str, np.ndarray]:
        return {name: -self._scores(outcome)["ndcg"] for name, outcome in outcomes.items()}

    def lift(self, outcome: Outcome, baseline: Outcome) -> pl.DataFrame:
        """Each metric at each list length, as a multiple of the baseline's; empty where the baseline scored 0."""
        rows = []
        for length in LENGTHS:
            ours, theirs = self._scores(outcome, length), self._scores(baseline, length)
            for metric in ours:
                value, base = ours[metric].mean(), theirs[metric].mean()
                with np.errstate(divide="ignore", invalid="ignore"):
                    ratios = self._resamples @ ours[metric] / (self._resamples @ theirs[metric])
                    lifts = [each if np.isfinite(each) else None for each in (value / base, *_interval(ratios))]
                rows.append((metric, length, value, base, *lifts))
        numbers = dict.fromkeys(["value", "baseline", "lift", "lower", "upper"], pl.Float64)
        return pl.DataFrame(rows, {"metric": pl.String, "recommendations": pl.Int32, **numbers}, orient="row")

    def loss(self, whole: Outcome, part: Outcome) -> dict[str, float]:
        """The NDCG that `part` loses against `whole`."""
        lost = self._scores(whole)["ndcg"] - self._scores(part)["ndcg"]
        lower, upper = _interval(self._resamples @ lost)
        return {"ndcg_lost": float(lost.mean()), "lower": lower, "upper": upper}


def _choose(losses: dict[str, np.ndarray], usual: str, learner: np.ndarray) -> str:
    def is_finalist(name: str) -> bool:
        gains = losses[usual] - losses[name]
        is_as_good = name in SCORERS and gains.min() >= 0
        return name == usual or is_as_good or standard_errors(gains, learner) > LEAD_OVER_USUAL

    # Single scorers come first, and so win a tie.
    return min(filter(is_finalist, losses), key=lambda name: losses[name].mean())


def _interval(resampled: np.ndarray) -> tuple[float, float]:
    lower, upper = np.quantile(resampled, [0.025, 0.975])
    return float(lower), float(upper)
