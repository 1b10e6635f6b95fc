"""Fit the candidates on earlier days, compare them on later ones, and refit the winner on all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy.special import expit, logit

from learnloop_ml.churn.candidates import BASE_RATE, BLEND, RULE, WITH_HABIT, Candidates
from learnloop_ml.churn.evaluation import choose_winner, fit_calibration, risk_metrics, top_tenth_precision
from learnloop_ml.churn.reasons import BASE_RATE_REASON, Explainer
from learnloop_ml.churn.samples import rarer_outcomes, split_in_time, weighted_sample, whole_learners
from learnloop_ml.churn.scorers import BaseRate, Scorer, log_odds_of
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.calibration import Calibration, log_odds
from learnloop_ml.core.evidence import Evidence, weigh_evidence
from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Validation
from learnloop_ml.core.metrics import calibration_table, log_loss, log_losses
from learnloop_ml.core.samples import at_most
from learnloop_ml.core.threads import one_blas_thread, side_by_side

MIN_HELD_OUT_OUTCOMES = 5
TESTED_ROWS, EXPLAINED_ROWS = 30_000, 5_000
MAIN_MODELS = ("logistic_regression", "lightgbm")


@dataclass(frozen=True)
class Risk:
    """Calibrated chances, and the reasons for them."""

    scorer: Scorer
    usual: float
    explainer: Explainer | None = None
    calibration: Calibration = field(default_factory=Calibration)

    def probabilities(self, rows: pl.DataFrame) -> np.ndarray:
        return self.calibration(expit(self.scorer.log_odds(rows))) if len(rows) else np.empty(0)

    def explained(self, rows: pl.DataFrame, probabilities: np.ndarray) -> pl.DataFrame:
        """`learner_id`, `chance` and `reasons`."""
        reasons: pl.Series | pl.Expr = pl.lit(BASE_RATE_REASON)
        if self.explainer and len(rows):
            reasons = self.explainer.reasons(rows, log_odds(probabilities) - logit(self.usual))
        return rows.select("learner_id", chance=probabilities).with_columns(reasons=reasons)


@dataclass(frozen=True)
class Selection:
    risk: Risk
    winner: str
    validation: pl.DataFrame
    validation_risk: Risk | None = None
    predictions: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each candidate's probabilities for `validation`."""
    notes: list[str] = field(default_factory=list)

    @property
    def baseline(self) -> str | None:
        return next((name for name in (RULE, BASE_RATE) if name in self.predictions), None)

    @property
    def why_not_compared(self) -> str:
        """For a candidate that has no predictions."""
        return "no feature differs between learners" if self.predictions else self.notes[0].rstrip(".")

    def fit_result(
        self, subject: str, rows: pl.DataFrame, model: Model, validation_model: Model | None, **tables: pl.DataFrame
    ) -> FitResult:
        """`subject` opens each note, and the models have a method `probabilities(rows)`."""
        labels = self.validation["label"].to_numpy()
        candidates = [
            Candidate(name, risk_metrics(labels, probabilities)) for name, probabilities in self.predictions.items()
        ]
        if candidates:
            tables["calibration"] = calibration_table(labels, self.predictions[self.winner])

        if self.risk.explainer and len(drivers := self.risk.explainer.drivers(at_most(rows, EXPLAINED_ROWS, seed=0))):
            tables["drivers"] = drivers

        def evaluate(other: Model) -> float:
            return log_loss(labels, other.probabilities(self.validation))  # type: ignore[attr-defined]

        return FitResult(
            model,
            metric="log_loss",
            higher_is_better=False,
            candidates=candidates or [Candidate(self.winner, {})],
            winner=self.winner,
            baseline=self.baseline,
            validation=Validation(validation_model, evaluate) if validation_model else None,
            parameters={"base_rate": self.risk.usual, "held_out_rows": len(self.validation)},
            tables=tables,
            notes=[f"{subject}: {note}" for note in self.notes],
            left_out={name: self.why_not_compared for name in MAIN_MODELS if name not in self.predictions},
            evidence=self._evidence(),
        )

    def _evidence(self) -> Evidence | None:
        if not self.baseline:
            return None
        rows = self.validation

        def choose(is_kept: np.ndarray) -> str:
            return choose_winner(rows.filter(is_kept), {name: each[is_kept] for name, each in self.predictions.items()})

        losses = {name: log_losses(rows["label"], each) for name, each in self.predictions.items()}
        return weigh_evidence(
            losses, self.winner, self.baseline, rows["begins_on"], rows["learner_id"], rows["label"], choose=choose
        )


def select_model(
    rows: pl.DataFrame, candidates_for: Callable[[pl.DataFrame], Candidates], settings: ChurnSettings, seed: int
) -> Selection:
    """Compare the candidates that `candidates_for` gives for some training rows, and refit the winner on all.

    `rows` has the features, `label`, `outcome` (shared by all snapshots of one), `dated`, `begins_on` and `decided_on`.
    """
    base_rate, nothing = BaseRate.fit(weighted_sample(rows, settings.max_rows, seed)), rows.clear()
    if (rarer := rarer_outcomes(rows)) < settings.min_outcomes:
        note = (
            f"everyone gets the base rate, {base_rate.rate:.1%}, as a model needs {settings.min_outcomes} learners "
            f"on each side of the outcome and one side has {rarer}."
        )
        return Selection(Risk(base_rate, base_rate.rate), BASE_RATE, nothing, notes=[note])

    final = candidates_for(rows)

    def refitted(winner: str, calibration: Calibration) -> Risk:
        with one_blas_thread():
            risk = Risk(final[winner](), base_rate.rate, calibration=calibration)
        return risk if winner == BASE_RATE else replace(risk, explainer=_explainer(risk, rows, seed))

    train, validation = split_in_time(rows)
    if min(rarer_outcomes(train), rarer_outcomes(validation)) < MIN_HELD_OUT_OUTCOMES:
        winner = BLEND if BLEND in final else BASE_RATE
        note = f"the outcomes span too few days to compare models on later ones, so the {winner} is published untested."
        return Selection(refitted(winner, Calibration()), winner, nothing, notes=[note.replace("_", " ")])

    validation = whole_learners(validation, settings.max_rows, seed)
    compared = {name: fit_candidate for name, fit_candidate in candidates_for(train).items() if name in final}
    with one_blas_thread():
        scorers = dict(zip(compared, side_by_side(*compared.values()), strict=True))
    predictions = {name: expit(each) for name, each in log_odds_of(scorers, validation).items()}
    winner = choose_winner(validation, predictions)
    return Selection(
        refitted(winner, fit_calibration(validation, predictions[winner])),
        winner,
        validation,
        Risk(scorers[winner], base_rate.rate),
        predictions,
        _findings(validation["label"].to_numpy(), predictions, winner),
    )


def _findings(labels: np.ndarray, predictions: Mapping[str, np.ndarray], winner: str) -> list[str]:
    if winner == BASE_RATE:
        return ["the base rate did best on later days, so everyone gets it."]

    def top_tenth(name: str) -> str:
        precision = top_tenth_precision(labels, predictions[name])
        return f"{precision:.1%} (lift {precision / labels.mean():.2f})"

    rival = f", against {top_tenth(RULE)} by days since last activity" if RULE in predictions else ""
    note = f"on later days, precision in the top tenth was {top_tenth(winner)}{rival}."
    if min(predictions, key=lambda name: log_loss(labels, predictions[name])) != winner:
        note += " Another model scored a little better than the one published, by too little to tell from chance."
    if winner.endswith(WITH_HABIT):
        note += " The habit state helped, and is used."
    elif any(name.endswith(WITH_HABIT) for name in predictions):
        note += " The habit state did not clearly help, and is left out."
    return [note]


def _explainer(risk: Risk, rows: pl.DataFrame, seed: int) -> Explainer:
    # A network needs all of a learner's rows to score any of them.
    scored = whole_learners(rows, EXPLAINED_ROWS, seed)
    return Explainer.fit(weighted_sample(rows, TESTED_ROWS, seed), scored, log_odds(risk.probabilities(scored)))
