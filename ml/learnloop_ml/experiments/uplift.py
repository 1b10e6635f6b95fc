"""Each learner's expected effect, by the R-learner (Nie and Wager 2021), judged on learners whom it has not seen.

With m(x) the expected outcome and e the chance of treatment, the effect τ(x) minimises
Σ (y − m(x) − (t − e)·τ(x))². That is a regression of (y − m)/(t − e) on x, with weights (t − e)².
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.experiments.comparison import group_means, periods
from learnloop_ml.experiments.encoding import Encoding
from learnloop_ml.experiments.outcomes import CONTROL, household_numbers
from learnloop_ml.experiments.regression import CrossFit, Regression, Trees, household_folds
from learnloop_ml.experiments.timeline import day_numbers

# Effects are faint beside the noise in outcomes, so the trees are few and broad.
EFFECT_TREES = Trees(rounds=12, leaves=6, rows_in_leaf=200, learning_rate=0.25)
FEWEST_HOUSEHOLDS = 100
FEWEST_EVENTS = 20
CLEAR_WIN = 3.0
"""In standard errors. It is more than the usual two, since every new fit is another chance of a lucky win."""
BASELINES = ("everyone", "riskiest")


@dataclass(frozen=True)
class Effects:
    """The model of one variant's effect on one metric."""

    encoding: Encoding
    regression: Regression
    gains: dict[str, float]
    """The held-out effect among everyone, and in the half that `riskiest` or `uplift` ranks highest."""
    standard_errors: dict[str, float]
    lead: float
    """By how many standard errors `uplift` beats the nearer of the baselines."""
    skip_below: float | None
    """The expected effect under which a learner is not worth treating. None unless the model clearly wins."""

    def predict(self, rows: pl.DataFrame) -> np.ndarray:
        """The expected effect for each row of covariates."""
        return self.regression.predict(self.encoding.encode(rows))


def fit_effects(
    pair: pl.DataFrame, metric: str, covariates: list[str], worthwhile: float = 0.25, seed: int = 0
) -> Effects:
    """Fit on the rows of one variant and its control, which have `metric`, `household` and `assigned_on`.

    A `weight` says how many learners a row stands for. `worthwhile` is the share of the average effect that a learner
    must be expected to get. Raises NotEnoughData for small arms and rare outcomes.
    """
    outcome, is_treated = pair[metric].to_numpy(), (pair["variant"] != CONTROL).to_numpy()
    household = household_numbers(pair)
    propensity = group_means(is_treated, periods(day_numbers(pair["assigned_on"])))
    # A period with one arm alone says nothing of effects, and gets no weight.
    surprise = is_treated - propensity
    arms = [np.count_nonzero(np.bincount(household, sign * surprise > 0)) for sign in (1, -1)]
    if min(arms) < FEWEST_HOUSEHOLDS or np.count_nonzero(outcome != np.median(outcome)) < FEWEST_EVENTS:
        raise NotEnoughData(f"it needs {FEWEST_HOUSEHOLDS} households in each arm, and a known outcome that varies")

    encoding = Encoding.of(pair.select(covariates))
    design, folds = encoding.encode(pair), household_folds(pair["household"], seed)
    expected = CrossFit(design, outcome, np.ones(len(pair)), folds, trees=None).held_out
    signal = np.divide(outcome - expected, surprise, out=np.zeros(len(pair)), where=surprise != 0)
    fit = CrossFit(design, signal, surprise**2 + 1e-9, folds, EFFECT_TREES)

    # Risk is judged without the treatment, as a team would have judged it.
    untreated = CrossFit(design, outcome, ~is_treated + 1e-9, folds, trees=None).held_out
    sampling = pair["weight"].to_numpy() if "weight" in pair.columns else 1.0
    judge = _Judge(signal, surprise**2 * sampling, household)
    chosen = {"everyone": np.ones(len(pair)), "riskiest": judge.top_half(-untreated)}
    chosen["uplift"] = judge.top_half(fit.held_out)
    gains = {name: judge.gain(members) for name, members in chosen.items()}
    lead = min(judge.lead(chosen["uplift"], chosen[name]) for name in BASELINES)

    threshold = worthwhile * max(gains["everyone"], 0)
    skipped = fit.held_out < threshold
    is_followed = lead >= CLEAR_WIN and 0 < skipped.mean() < 1 and judge.gain(skipped) <= threshold
    errors = {name: float(np.linalg.norm(judge.scores(members))) for name, members in chosen.items()}
    return Effects(encoding, fit.refit(), gains, errors, lead, threshold if is_followed else None)


@dataclass(frozen=True)
class _Judge:
    """Measures the effect among chosen learners, as the weighted mean of their noisy effects."""

    signal: np.ndarray
    weight: np.ndarray
    household: np.ndarray

    def top_half(self, score: np.ndarray) -> np.ndarray:
        """Each row's chance of being in the top half, when ties are broken at random."""
        median = np.quantile(score, 0.5, weights=self.weight, method="inverted_cdf")
        above, tied = score > median, score == median
        return above + tied * (self.weight.sum() / 2 - self.weight @ above) / (self.weight @ tied)

    def gain(self, chosen: np.ndarray) -> float:
        return float((self.weight * chosen) @ self.signal / (self.weight @ chosen or 1))

    def scores(self, chosen: np.ndarray) -> np.ndarray:
        """What each household adds to the error of the gain."""
        share = self.weight * chosen / (self.weight @ chosen)
        return np.bincount(self.household, share * (self.signal - self.gain(chosen)))

    def lead(self, chosen: np.ndarray, rival: np.ndarray) -> float:
        error = float(np.linalg.norm(self.scores(chosen) - self.scores(rival)))
        return (self.gain(chosen) - self.gain(rival)) / error if error > 1e-12 else 0.0
