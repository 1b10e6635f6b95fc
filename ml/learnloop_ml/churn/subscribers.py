"""The risks of subscribers and the chances of trials, learnt from weekly snapshots of the past."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from learnloop_ml.churn.candidates import BLEND, WITH_HABIT, Candidates, tabular_candidates
from learnloop_ml.churn.encoding import varying
from learnloop_ml.churn.evaluation import risk_metrics
from learnloop_ml.churn.own_features import KEYS, with_own_features
from learnloop_ml.churn.questions import DEFINITIONS, IS_TRIAL, Question
from learnloop_ml.churn.samples import rarer_outcomes, weighted_sample
from learnloop_ml.churn.scorers import BaseRate, Logistic
from learnloop_ml.churn.selection import Risk, Selection, select_model
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult, Tables
from learnloop_ml.core.samples import sample_notes
from learnloop_ml.core.threads import once

OTHER_MODELS = {"retention_snapshots": "retention_", "timing_snapshots": "timing_", "habit_snapshots": "habit_"}
BORROWED_CAVEAT = "(judged by other plans, as no outcome on this one is known yet)"
FAR_CAVEAT = "(further ahead than any renewal whose outcome is known)"
DAYS_AHEAD = [0, 35, 91, 182]
"""Renewal risks are judged apart in the ranges that start at these."""

_HISTORY = ["plan", "terms_in_spell", "spell_number", "retention_curve_hazard", "days_since_activity"]

# Those who have as good as left would flatter every score and crowd out every other reason, so they are scored apart.
_GROUP = (
    pl.when("has_asked_to_cancel")
    .then(pl.lit("cancelling"))
    .when(contract_state="grace")
    .then(pl.lit("overdue"))
    .otherwise(pl.lit("main"))
)
_APART = {
    "cancelling": pl.format("Asked to cancel on {}", pl.col("day") - pl.duration(days="days_since_request")),
    "overdue": pl.format("Paid time ran out on {}, with no renewal yet", "paid_until"),
}
LAPSE_PRIOR_APART = 0.9


@dataclass(frozen=True)
class SubscriberModel:
    question: Question
    risk: Risk
    apart: Mapping[str, Risk]
    plans: list[str]
    """Those with a known outcome."""
    furthest_days: float = math.inf
    """How far ahead a renewal has been seen and then decided."""

    @property
    def is_base_rate(self) -> bool:
        return isinstance(self.risk.scorer, BaseRate)

    def probabilities(self, rows: pl.DataFrame) -> np.ndarray:
        """For those who are not scored apart."""
        return self.risk.probabilities(rows)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        rows = snapshots(tables, self.question).filter(day=as_of).collect()
        main = rows.filter(_GROUP == "main")
        caveat = main.select(
            pl.when(~pl.col("plan").is_in(self.plans))
            .then(pl.lit(BORROWED_CAVEAT))
            .when(pl.col("days_left") > self.furthest_days)
            .then(pl.lit(FAR_CAVEAT))
        ).to_series()
        reasons = pl.concat_str("reasons", caveat, separator=" ", ignore_nulls=True)
        scored = [self.risk.explained(main, self.risk.probabilities(main)).with_columns(reasons=reasons)]
        for name, risk in self.apart.items():
            group = rows.filter(name == _GROUP)
            scored.append(group.select("learner_id", chance=risk.probabilities(group), reasons=_APART[name]))
        return {self.question: pl.concat(scored).sort("learner_id")}


def snapshots(tables: Tables, question: Question) -> pl.LazyFrame:
    """The question's rows, with the numbers that other models give for the same mornings."""
    rows = tables["subscriber_snapshots"].filter(DEFINITIONS[question].population)
    for name, prefix in OTHER_MODELS.items():
        if name in tables:
            numbers = tables[name].select(*KEYS, pl.selectors.numeric().cast(pl.Float32).name.prefix(prefix))
            rows = rows.join(numbers, KEYS, "left", maintain_order="left")
    return with_own_features(rows, tables)


def fit_subscribers(
    tables: Tables, question: Question, settings: ChurnSettings, seed: int = 0, grace_days: int = 14
) -> FitResult:
    """Fit one question's model. `tables` has `subscriber_snapshots`, `snapshot_labels` and `trial_summaries`.

    `renewal`: not renewing. `early_exit`: leaving within 30 days other than by that. `trial`: converting.
    """
    definition, rows = DEFINITIONS[question], snapshots(tables, question)
    features = [name for name, kind in rows.collect_schema().items() if name != "learner_id" and kind != pl.Date]
    grace = pl.when(IS_TRIAL | pl.col("renews")).then(grace_days).otherwise(0)
    labelled = (
        rows.join(tables["snapshot_labels"], KEYS, maintain_order="left")
        .join(
            tables["trial_summaries"].select("learner_id", "has_converted"), "learner_id", "left", maintain_order="left"
        )
        .with_columns(
            label=definition.label,
            dated="day",
            begins_on=definition.begins_on,
            decided_on=definition.closes_on + pl.duration(days=1 + grace),
            outcome=pl.struct("learner_id", definition.outcome).hash(),
        )
        .drop_nulls("label")
        .collect()
    )
    if (main := labelled.filter(_GROUP == "main")).is_empty():
        raise NotEnoughData(f"it needs {definition.needs}")

    selection = select_model(main, lambda rows: _candidates(rows, question, features, settings, seed), settings, seed)
    prior = LAPSE_PRIOR_APART if question == "renewal" else selection.risk.usual
    apart = {name: _fit_apart(labelled.filter(name == _GROUP), features, prior, settings, seed) for name in _APART}
    model = SubscriberModel(question, selection.risk, apart, sorted(main["plan"].drop_nulls().unique()))
    judged = {}
    if question == "renewal":
        # Far snapshots are sampled, one week in eight.
        model = replace(model, furthest_days=main.select(pl.col("days_left").max() + 56).item())
        judged = _by_days_ahead(selection)
    validation_model = replace(model, risk=selection.validation_risk) if selection.validation_risk else None
    result = selection.fit_result(definition.subject, main, model, validation_model, **judged)
    capped = sample_notes(f"{definition.subject}: it", settings.max_rows, len(main), "snapshots", "churn.max_rows")
    return replace(result, notes=result.notes + capped)


def _by_days_ahead(selection: Selection) -> dict[str, pl.DataFrame]:
    """The winner's and the baseline's scores, by how far off the renewal was."""
    if not selection.baseline:
        return {}
    rows, scores = selection.validation, []
    first_days = np.take(DAYS_AHEAD, np.digitize(rows["days_left"].to_numpy(), DAYS_AHEAD[1:]))
    for first_day in np.unique(first_days):
        is_kept = first_days == first_day
        labels, renewals = rows["label"].to_numpy()[is_kept], rows["outcome"].filter(is_kept).n_unique()
        for name in dict.fromkeys([selection.winner, selection.baseline]):
            metrics = risk_metrics(labels, selection.predictions[name][is_kept])
            scores.append({"model": name, "from_days_ahead": int(first_day), "renewals": renewals, **metrics})
    return {"by_days_ahead": pl.DataFrame(scores)}


def _candidates(
    rows: pl.DataFrame, question: Question, features: Sequence[str], settings: ChurnSettings, seed: int
) -> Candidates:
    """The habit state enters through rivals of the plain models, so it stays only if it helps on later days."""
    rows = weighted_sample(rows, settings.max_rows, seed, settings.half_life_days)
    others: Candidates = {}
    # Renewals are few, and a handful of features that nearly always matter steadies the blend.
    if question == "renewal" and (history := varying(rows, [name for name in _HISTORY if name in features])):
        others["contract_history"] = once(lambda: Logistic.fit(rows, history))
    plain = [name for name in features if not name.startswith(OTHER_MODELS["habit_snapshots"])]
    # The trees weigh as much as the regressions together.
    trees_weight = 1 + len(others)
    candidates = tabular_candidates(rows, plain, seed, others, trees_weight=trees_weight)
    if len(plain) < len(features) and BLEND in candidates:
        with_habit = tabular_candidates(rows, features, seed, others, trees_weight=trees_weight)
        candidates |= {name + WITH_HABIT: with_habit[name] for name in ("lightgbm", BLEND)}
    return candidates


def _fit_apart(rows: pl.DataFrame, features: Sequence[str], prior: float, settings: ChurnSettings, seed: int) -> Risk:
    training = weighted_sample(rows, settings.max_rows, seed)
    base_rate = BaseRate.fit(training, prior)
    has_enough = rarer_outcomes(rows) >= settings.min_outcomes
    fit_candidate = tabular_candidates(training, features, seed).get(BLEND) if has_enough else None
    return Risk(fit_candidate() if fit_candidate else base_rate, base_rate.rate)
