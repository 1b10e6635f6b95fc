"""Fit the candidates on earlier days, compare them on later ones, and refit the winner on all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.churn.encoding import varying
from learnloop_ml.churn.evaluation import risk_metrics, split_in_time
from learnloop_ml.churn.reasons import BASE_RATE_REASON, reasons_in_words
from learnloop_ml.churn.scorers import FOREST, BaseRate, Blend, Logistic, Scorer, Trees
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.calibration import Calibration
from learnloop_ml.core.metrics import calibration_table, log_loss
from learnloop_ml.core.report import Candidate, Model, Report, Trial

BASE_RATE, RULE, DEFAULT = "base_rate", "days_since_activity", "blend"
MIN_HELD_OUT_OUTCOMES = 5
CALIBRATION_PRIOR_SD = 0.15

Entrants = dict[str, Callable[[], Scorer]]
"""The candidates for one set of rows, each fitted when it is first asked for."""


@dataclass(frozen=True)
class Risk:
    """Calibrated chances, and the reasons for them."""

    scorer: Scorer
    usual: float
    explainer: Trees | None = None
    calibration: Calibration = field(default_factory=Calibration)

    def chances(self, rows: pl.DataFrame) -> np.ndarray:
        return self.calibration(expit(self.scorer.log_odds(rows))) if len(rows) else np.empty(0)

    def explained(self, rows: pl.DataFrame, chances: np.ndarray) -> pl.DataFrame:
        """`learner_id`, `chance` and `reasons`."""
        reasons: pl.Series | pl.Expr = pl.lit(BASE_RATE_REASON)
        if self.explainer and len(rows):
            reasons = reasons_in_words(rows, self.explainer.contributions(rows), chances >= self.usual)
        return rows.select("learner_id", chance=chances).with_columns(reasons=reasons)


@dataclass(frozen=True)
class Contest:
    risk: Risk
    winner: str
    later: pl.DataFrame
    trial_risk: Risk | None = None
    predictions: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each candidate's chances for `later`."""
    notes: list[str] = field(default_factory=list)

    def report(self, model: Model, trial_model: Model | None, **tables: pl.DataFrame) -> Report:
        """The models have a method `chances(rows)`."""
        happened = self.later["happened"].to_numpy()
        candidates = [Candidate(name, risk_metrics(happened, chances)) for name, chances in self.predictions.items()]
        if candidates:
            tables["calibration"] = calibration_table(happened, self.predictions[self.winner])

        def judge(other: Model) -> float:
            return log_loss(happened, other.chances(self.later))  # type: ignore[attr-defined]

        return Report(
            model,
            metric="log_loss",
            higher_is_better=False,
            candidates=candidates or [Candidate(self.winner, {})],
            winner=self.winner,
            baseline=next((name for name in (RULE, BASE_RATE) if name in self.predictions), None),
            trial=Trial(trial_model, judge) if trial_model else None,
            parameters={"base_rate": self.risk.usual, "held_out_rows": len(self.later)},
            tables=tables,
            notes=self.notes,
        )


def tabular_entrants(rows: pl.DataFrame, features: Sequence[str], seed: int) -> Entrants:
    entrants: Entrants = {BASE_RATE: lambda: BaseRate.fit(rows)}
    if RULE in (features := varying(rows, features)):
        entrants[RULE] = cache(lambda: Trees.fit(rows, [RULE], seed, {"num_iterations": 60, "num_leaves": 4}))
    if features:
        members: Entrants = {
            "logistic_regression": cache(lambda: Logistic.fit(rows, features)),
            "lightgbm": cache(lambda: Trees.fit(rows, features, seed)),
        }
        entrants |= members | {DEFAULT: lambda: Blend([member() for member in members.values()])}
        entrants["random_forest"] = lambda: Trees.fit(rows, features, seed, FOREST)
    return entrants


def hold_contest(
    rows: pl.DataFrame, entrants_for: Callable[[pl.DataFrame], Entrants], settings: ChurnSettings, seed: int
) -> Contest:
    """`rows` has the features, `happened`, `outcome` (shared by all snapshots of one), `opens_on` and `closes_on`."""
    training = weighted_sample(rows, settings.max_rows, seed)
    base_rate, nothing = BaseRate.fit(training), rows.clear()
    if (rarer := rarer_outcomes(rows)) < settings.min_outcomes:
        note = (
            f"Everyone gets the base rate, {base_rate.rate:.1%}: a model needs {settings.min_outcomes} learners "
            f"on each side of the outcome, and one side has {rarer}."
        )
        return Contest(Risk(base_rate, base_rate.rate), BASE_RATE, nothing, notes=[note])

    final = entrants_for(training)
    earlier, later = split_in_time(rows)
    if min(rarer_outcomes(earlier), rarer_outcomes(later)) < MIN_HELD_OUT_OUTCOMES:
        winner = DEFAULT if DEFAULT in final else BASE_RATE
        note = f"The outcomes span too few days to compare models on later ones, so the {winner} is published untested."
        return Contest(_risk(final, winner, base_rate.rate), winner, nothing, notes=[note.replace("_", " ")])

    later = later.filter(_is_drawn("learner_id", settings.max_rows / len(later), seed))
    entrants = entrants_for(weighted_sample(earlier, settings.max_rows, seed))
    scorers = {name: entrant() for name, entrant in entrants.items() if name in final}
    predictions = {name: expit(scorer.log_odds(later)) for name, scorer in scorers.items()}
    winner = min(predictions, key=lambda name: log_loss(later["happened"], predictions[name]))
    # Snapshots of one outcome are not separate evidence, so the prior tightens with their number.
    prior_sd = CALIBRATION_PRIOR_SD * np.sqrt(later["outcome"].n_unique() / len(later))
    calibration = Calibration.fit(later["happened"], predictions[winner], prior_sd)
    return Contest(
        _risk(final, winner, base_rate.rate, calibration),
        winner,
        later,
        Risk(scorers[winner], base_rate.rate),
        predictions,
        ["No model beat the base rate on later days, so everyone gets it."] if winner == BASE_RATE else [],
    )


def rarer_outcomes(rows: pl.DataFrame) -> int:
    return min(rows.filter(happened=side)["learner_id"].n_unique() for side in (True, False))


def weighted_sample(rows: pl.DataFrame, max_rows: int, seed: int) -> pl.DataFrame:
    """Thins the commoner outcome first, as it tells least, and weights what is kept to stand for the rest."""
    weight = rows["outcome"].n_unique() / max(len(rows), 1)
    rare, common = sorted((rows.filter(happened=side) for side in (True, False)), key=len)
    rare_rows = min(len(rare), max_rows // 2)
    return pl.concat(
        (part.sample(kept, seed=seed) if kept < len(part) else part).with_columns(
            weight=pl.lit(weight * len(part) / max(kept, 1))
        )
        for part, kept in [(rare, rare_rows), (common, min(len(common), max_rows - rare_rows))]
    )


def _is_drawn(column: str, share: float, seed: int) -> pl.Expr:
    return pl.col(column).hash(seed) / 2**64 <= share


def _risk(entrants: Entrants, winner: str, usual: float, calibration: Calibration | None = None) -> Risk:
    _, suffix, extra = winner.partition("_with_habit")
    explainer = entrants[winner if winner in (RULE, BASE_RATE) else f"lightgbm{suffix}{extra}"]()
    return Risk(
        entrants[winner](), usual, explainer if isinstance(explainer, Trees) else None, calibration or Calibration()
    )
