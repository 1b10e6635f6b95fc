"""Who will be active in the next 7 days, by whichever model does best on later days."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import cast

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.evidence import weigh_evidence
from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Tables, Validation
from learnloop_ml.core.metrics import calibration_table, log_loss, log_losses, probability_metrics
from learnloop_ml.timing.classifiers import LABEL, BoostedTrees, CalibratedHawkes, Classifier, RecencyRule
from learnloop_ml.timing.horizons import OtherHorizon, returned_within
from learnloop_ml.timing.settings import TimingSettings
from learnloop_ml.timing.snapshots import Anchored, daily_log

WEEK = timedelta(7)
LEVELS = ["dormant", "low", "medium", "high"]
FEWEST_OF_EACH_OUTCOME = 20
KEYS = ["learner_id", "day"]


@dataclass(frozen=True)
class Reengagement:
    hawkes: Anchored
    classifier: Classifier
    settings: TimingSettings
    to_return_days: OtherHorizon | None = None
    """From the probability for 7 days to that for `return_days`. None while the log is shorter than those."""

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        rows = tables["return_features"].filter(pl.col("day").is_in([as_of, as_of - 2 * WEEK])).collect()
        rows = self.hawkes.features(daily_log(tables), rows)
        within_week = self.classifier(rows)
        p_return = self.to_return_days(rows, within_week) if self.to_return_days else pl.lit(None, pl.Float64)
        scored = rows.select(*KEYS, p_active_7d=within_week, p_return=p_return)
        before = scored.filter(pl.col("day") < as_of).select("learner_id", p_active_7d_before="p_active_7d")
        now = scored.filter(day=as_of).join(before, on="learner_id", how="left", maintain_order="left")
        probabilities, settings = now["p_active_7d"].to_numpy(), self.settings
        levels = np.digitize(probabilities, [settings.low_from, settings.medium_from, settings.high_from])
        table = now.select(
            "learner_id",
            "p_active_7d",
            "p_active_7d_before",
            engagement_level=pl.Series(LEVELS).gather(levels),
            p_return="p_return",
        )
        return {"reengagement": table}


def fit_reengagement(tables: Tables, as_of: date, settings: TimingSettings, seed: int = 0) -> FitResult:
    """Reads `active_days`, `return_examples` and `return_features`."""
    log = daily_log(tables)
    rows = tables["return_examples"].join(tables["return_features"], on=KEYS, maintain_order="left").collect()
    if rows.is_empty():
        raise NotEnoughData("it needs at least 8 days of sessions or launches")
    hawkes = Anchored.fit(log, seed)
    rows = hawkes.features(log, rows).with_columns(returned_within(WEEK.days).alias(LABEL))

    # Training stops a week before the held-out mornings, so that its labels were known by then.
    last_day = as_of - WEEK
    cut = last_day - timedelta(min((last_day - log.events_by_day["day"][0]).days // 6, 27))
    early, late = rows.filter(pl.col("day") <= cut - WEEK), rows.filter(pl.col("day") >= cut)
    winner = "boosted_trees" if _has_both_outcomes(rows) else "calibrated_hawkes"
    candidates, validation, evidence, shown = [Candidate(winner, {})], None, None, {}
    notes = ["The log is too short or too even to compare models on later days."]
    if len(late) and _has_both_outcomes(early):
        fitted = {name: _fit(name, early, seed) for name in ("calibrated_hawkes", "boosted_trees", "recency_rule")}
        predicted = {name: classifier(late) for name, classifier in fitted.items()}
        candidates = [Candidate(name, probability_metrics(late[LABEL], each)) for name, each in predicted.items()]
        winner = min(candidates, key=lambda candidate: candidate.metrics["log_loss"]).name

        def evaluate(other: Model) -> float:
            rival = cast(Reengagement, other)
            return log_loss(late[LABEL], rival.classifier(rival.hawkes.features(log, late)))

        validation = Validation(Reengagement(hawkes, fitted[winner], settings), evaluate)
        losses = {name: log_losses(late[LABEL], each) for name, each in predicted.items()}
        evidence = weigh_evidence(losses, winner, "recency_rule", late["day"], late["learner_id"], late[LABEL])
        shown = {"calibration": calibration_table(late[LABEL], predicted[winner])}
        notes = [f"Re-engagement was judged on {len(late):,} mornings of single learners, from {cut} to {last_day}."]

    classifier = _fit(winner, rows, seed)
    known = rows.filter(pl.col("day") <= as_of - timedelta(settings.return_days))
    to_return_days = OtherHorizon.fit(known, classifier(known), settings.return_days) if len(known) else None
    if len(rows) == settings.examples:
        notes.append(f"It learnt from a sample of {len(rows):,} past mornings. `timing.examples` sets the limit.")
    return FitResult(
        model=Reengagement(hawkes, classifier, settings, to_return_days),
        metric="log_loss",
        higher_is_better=False,
        candidates=candidates,
        winner=winner,
        baseline="recency_rule" if validation else None,
        validation=validation,
        parameters={"examples": len(rows), **hawkes.fits[-1].parameters()},
        tables=shown,
        notes=notes,
        evidence=evidence,
    )


def _has_both_outcomes(rows: pl.DataFrame) -> bool:
    return min(rows[LABEL].sum(), (~rows[LABEL]).sum()) >= FEWEST_OF_EACH_OUTCOME


def _fit(name: str, rows: pl.DataFrame, seed: int) -> Classifier:
    if name == "boosted_trees":
        return BoostedTrees.fit(rows, seed)
    return RecencyRule.fit(rows) if name == "recency_rule" else CalibratedHawkes.fit(rows)
