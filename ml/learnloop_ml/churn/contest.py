"""Fit the candidates on earlier days, compare them on later ones, and refit the winner on all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.churn.entrants import BASE_RATE, BLEND, RULE, WITH_HABIT, Entrants
from learnloop_ml.churn.evaluation import choose_winner, fit_calibration, risk_metrics, top_tenth_precision
from learnloop_ml.churn.reasons import BASE_RATE_REASON, drivers, reasons_in_words
from learnloop_ml.churn.samples import rarer_outcomes, split_in_time, weighted_sample
from learnloop_ml.churn.scorers import BaseRate, Scorer, Trees
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.calibration import Calibration
from learnloop_ml.core.metrics import calibration_table, log_loss
from learnloop_ml.core.report import Candidate, Model, Report, Trial

MIN_HELD_OUT_OUTCOMES = 5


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
            reasons = reasons_in_words(self.explainer, rows, chances >= self.usual)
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

    def report(
        self, subject: str, rows: pl.DataFrame, model: Model, trial_model: Model | None, **tables: pl.DataFrame
    ) -> Report:
        """`subject` opens each note, and the models have a method `chances(rows)`."""
        happened = self.later["happened"].to_numpy()
        candidates = [Candidate(name, risk_metrics(happened, chances)) for name, chances in self.predictions.items()]
        if candidates:
            tables["calibration"] = calibration_table(happened, self.predictions[self.winner])

        if self.risk.explainer:
            tables["drivers"] = drivers(self.risk.explainer, rows)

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
            notes=[f"{subject}: {note}" for note in self.notes],
        )


def hold_contest(
    rows: pl.DataFrame, entrants_for: Callable[[pl.DataFrame], Entrants], settings: ChurnSettings, seed: int
) -> Contest:
    """`rows` has the features, `happened`, `outcome` (shared by all snapshots of one), `opens_on` and `closes_on`."""
    base_rate, nothing = BaseRate.fit(weighted_sample(rows, settings.max_rows, seed)), rows.clear()
    if (rarer := rarer_outcomes(rows)) < settings.min_outcomes:
        note = (
            f"everyone gets the base rate, {base_rate.rate:.1%}, as a model needs {settings.min_outcomes} learners "
            f"on each side of the outcome and one side has {rarer}."
        )
        return Contest(Risk(base_rate, base_rate.rate), BASE_RATE, nothing, notes=[note])

    def entrants_on(part: pl.DataFrame) -> Entrants:
        return entrants_for(weighted_sample(part, settings.max_rows, seed, settings.half_life_days))

    final = entrants_on(rows)
    earlier, later = split_in_time(rows)
    if min(rarer_outcomes(earlier), rarer_outcomes(later)) < MIN_HELD_OUT_OUTCOMES:
        winner = BLEND if BLEND in final else BASE_RATE
        note = f"the outcomes span too few days to compare models on later ones, so the {winner} is published untested."
        return Contest(_risk(final, winner, base_rate.rate), winner, nothing, notes=[note.replace("_", " ")])

    later = later.filter(pl.col("learner_id").hash(seed) / 2**64 <= settings.max_rows / len(later))
    scorers = {name: entrant() for name, entrant in entrants_on(earlier).items() if name in final}
    predictions = {name: expit(scorer.log_odds(later)) for name, scorer in scorers.items()}
    winner = choose_winner(later, predictions)
    return Contest(
        _risk(final, winner, base_rate.rate, fit_calibration(later, predictions[winner])),
        winner,
        later,
        Risk(scorers[winner], base_rate.rate),
        predictions,
        _findings(later["happened"].to_numpy(), predictions, winner),
    )


def _findings(happened: np.ndarray, predictions: Mapping[str, np.ndarray], winner: str) -> list[str]:
    if winner == BASE_RATE:
        return ["no model beat the base rate on later days, so everyone gets it."]

    def top_tenth(name: str) -> str:
        precision = top_tenth_precision(happened, predictions[name])
        return f"{precision:.1%} (lift {precision / happened.mean():.2f})"

    rival = f", against {top_tenth(RULE)} by days since last activity" if RULE in predictions else ""
    note = f"on later days, precision in the top tenth was {top_tenth(winner)}{rival}."
    if min(predictions, key=lambda name: log_loss(happened, predictions[name])) != winner:
        note += " Another model scored a little better than the one published, by too little to tell from chance."
    if any(name.endswith(WITH_HABIT) for name in predictions):
        note += " The habit state " + (
            "helped, and is used." if winner.endswith(WITH_HABIT) else "did not clearly help, and is left out."
        )
    return [note]


def _risk(entrants: Entrants, winner: str, usual: float, calibration: Calibration | None = None) -> Risk:
    """LightGBM gives the reasons for any winner that uses the same features."""
    trees = "lightgbm" + WITH_HABIT * winner.endswith(WITH_HABIT)
    explainer = entrants[winner if winner in (RULE, BASE_RATE) else trees]()
    return Risk(
        entrants[winner](), usual, explainer if isinstance(explainer, Trees) else None, calibration or Calibration()
    )
