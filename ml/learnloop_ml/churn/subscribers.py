"""The risks of subscribers and the chances of trials, learnt from weekly snapshots of the past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from learnloop_ml.churn.contest import (
    BASE_RATE,
    DEFAULT,
    RULE,
    Entrants,
    Risk,
    hold_contest,
    rarer_outcomes,
    tabular_entrants,
    weighted_sample,
)
from learnloop_ml.churn.scorers import BaseRate
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.report import Report, Tables

Question = Literal["renewal", "early_exit", "trial"]

OTHER_MODELS = {"retention_snapshots": "retention_", "timing_snapshots": "timing_", "habit_snapshots": "habit_"}
HORIZON_DAYS = 30
BORROWED_CAVEAT = "(judged by other plans, as no outcome on this one is known yet)"
KEYS = ["learner_id", "day"]

_IS_TRIAL = pl.col("contract_state") == "trial"
_FACES_RENEWAL = (~_IS_TRIAL & pl.col("renews") & pl.col("paid_until").is_not_null()).fill_null(False)
_IS_DUE = _FACES_RENEWAL & (pl.col("days_left") < HORIZON_DAYS)


@dataclass(frozen=True)
class _Definition:
    population: pl.Expr
    happened: pl.Expr
    closes_on: pl.Expr
    outcome: pl.Expr
    """What the snapshots of one outcome have in common, besides the learner."""
    needs: str


_DEFINITIONS: dict[Question, _Definition] = {
    "renewal": _Definition(
        _FACES_RENEWAL,
        # A long term shows in every snapshot, and its early weeks would drown those in which the choice is made.
        pl.when((pl.col("days_left") < 35) | (pl.col("days_left") // 7 % 8 == 0)).then("has_not_renewed"),
        pl.col("paid_until"),
        pl.col("paid_until"),
        "a renewal whose grace period has passed",
    ),
    "early_exit": _Definition(
        ~_IS_TRIAL,
        pl.when(~_IS_DUE | ~pl.col("has_not_renewed")).then("has_left_30d"),
        pl.col("day") + pl.duration(days=HORIZON_DAYS - 1),
        pl.col("day").cast(pl.Int32) // HORIZON_DAYS,
        "subscribers who have been followed for 30 days and the grace period",
    ),
    "trial": _Definition(
        _IS_TRIAL,
        pl.col("has_converted"),
        pl.col("trial_ends_on"),
        pl.col("trial_ends_on"),
        "a trial (trial_ends_at in learners) whose grace period has passed",
    ),
}


@dataclass(frozen=True)
class SubscriberModel:
    question: Question
    risk: Risk
    cancelling: Risk
    """For those who have asked to cancel, who would otherwise flatter every score and crowd out every other reason."""
    plans: list[str]
    """Those with a known outcome."""

    def chances(self, rows: pl.DataFrame) -> np.ndarray:
        """For those who have not asked to cancel."""
        return self.risk.chances(rows)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        rows = snapshots(tables, self.question).filter(day=as_of).collect()
        others, asked = (rows.filter(has_asked_to_cancel=side) for side in (False, True))
        told = pl.format("Asked to cancel on {}", pl.lit(as_of) - pl.duration(days="days_since_request"))
        caveat = others.select(pl.when(~pl.col("plan").is_in(self.plans)).then(pl.lit(BORROWED_CAVEAT))).to_series()
        reasons = pl.concat_str("reasons", caveat, separator=" ", ignore_nulls=True)
        scored = [
            self.risk.explained(others, self.risk.chances(others)).with_columns(reasons=reasons),
            asked.select("learner_id", chance=self.cancelling.chances(asked), reasons=told),
        ]
        return {self.question: pl.concat(scored).sort("learner_id")}


def snapshots(tables: Tables, question: Question) -> pl.LazyFrame:
    """The question's rows, with the numbers that other models give for the same mornings."""
    rows = tables["subscriber_snapshots"].filter(_DEFINITIONS[question].population)
    for name, prefix in OTHER_MODELS.items():
        if name in tables:
            numbers = tables[name].select(*KEYS, pl.selectors.numeric().cast(pl.Float32).name.prefix(prefix))
            rows = rows.join(numbers, KEYS, "left", maintain_order="left")
    return rows


def fit_subscribers(tables: Tables, question: Question, settings: ChurnSettings, seed: int = 0) -> Report:
    """`renewal`: not renewing. `early_exit`: leaving within 30 days other than by that. `trial`: converting."""
    definition, rows = _DEFINITIONS[question], snapshots(tables, question)
    features = [name for name, kind in rows.collect_schema().items() if name != "learner_id" and kind != pl.Date]
    labelled = (
        rows.join(tables["snapshot_labels"], KEYS, maintain_order="left")
        .join(
            tables["trial_summaries"].select("learner_id", "has_converted"), "learner_id", "left", maintain_order="left"
        )
        .with_columns(
            happened=definition.happened,
            opens_on="day",
            closes_on=definition.closes_on,
            outcome=pl.struct("learner_id", definition.outcome).hash(),
        )
        .drop_nulls("happened")
        .collect()
    )
    others, asked = (labelled.filter(has_asked_to_cancel=side) for side in (False, True))
    if others.is_empty():
        raise NotEnoughData(f"it needs {definition.needs}")

    contest = hold_contest(others, lambda rows: _entrants(rows, features, seed), settings, seed)
    # With no request on record, a request is taken nearly at its word, and to act at the end of the paid time.
    prior = 0.9 if question == "renewal" else contest.risk.usual
    cancelling = _fit_cancelling(asked, features, prior, settings, seed)
    model = SubscriberModel(question, contest.risk, cancelling, sorted(others["plan"].drop_nulls().unique()))
    return contest.report(model, replace(model, risk=contest.trial_risk) if contest.trial_risk else None)


def _entrants(rows: pl.DataFrame, features: Sequence[str], seed: int) -> Entrants:
    """The habit state enters as rivals of the plain models, so it stays only if it helps on later days."""
    plain = [name for name in features if not name.startswith(OTHER_MODELS["habit_snapshots"])]
    entrants = tabular_entrants(rows, plain, seed)
    if len(plain) < len(features):
        with_habit = tabular_entrants(rows, features, seed)
        entrants |= {f"{name}_with_habit": fit for name, fit in with_habit.items() if name not in (BASE_RATE, RULE)}
    return {name: fit for name, fit in entrants.items() if not name.startswith("random_forest")}


def _fit_cancelling(
    rows: pl.DataFrame, features: Sequence[str], prior: float, settings: ChurnSettings, seed: int
) -> Risk:
    training = weighted_sample(rows, settings.max_rows, seed)
    base_rate = BaseRate.fit(training, prior)
    has_enough = rarer_outcomes(rows) >= settings.min_outcomes
    entrant = tabular_entrants(training, features, seed).get(DEFAULT) if has_enough else None
    return Risk(entrant() if entrant else base_rate, base_rate.rate)


def subscriber_risk(tables: Tables, as_of: date, scored: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Join the two models' predictions, so that the 30-day risk never contradicts the renewal risk."""
    if not scored:
        raise NotEnoughData(f"it needs contracts, with {_DEFINITIONS['early_exit'].needs}")
    rows = tables["subscriber_snapshots"].filter(~_IS_TRIAL, day=as_of).collect()
    absent = pl.DataFrame(schema={"learner_id": pl.String, "chance": pl.Float64, "reasons": pl.String})
    for name in ("renewal", "early_exit"):
        named = scored.get(name, absent).rename({"chance": f"{name}_chance", "reasons": f"{name}_reasons"})
        rows = rows.join(named, "learner_id", "left", maintain_order="left")

    lapse, exit_chance = pl.col("renewal_chance"), pl.col("early_exit_chance")
    # In the grace period a lapse is dated before the as-of day, and so falls outside the 30 days.
    lapse_in_window = lapse * (pl.col("days_left") >= 0)
    leave = pl.when(_IS_DUE).then(lapse_in_window + (1 - lapse) * exit_chance.fill_null(0)).otherwise(exit_chance)
    # To stop early is also not to renew.
    not_renew = pl.when(~_IS_DUE & (exit_chance > lapse)).then(exit_chance).otherwise(lapse)
    unused_share = (pl.col("days_left") / pl.col("term_days")).clip(0, 1).fill_null(1)
    return rows.select(
        "learner_id",
        "plan",
        "paid_until",
        "has_asked_to_cancel",
        p_leave_30d=leave,
        p_not_renew=not_renew,
        revenue_at_risk=pl.col("price") * pl.when(_FACES_RENEWAL).then(not_renew).otherwise(leave * unused_share),
        reasons=pl.coalesce("renewal_reasons", "early_exit_reasons", pl.lit("No outcome of this kind is known yet")),
    )


def trial_conversion(tables: Tables, as_of: date, scored: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    ends = tables["subscriber_snapshots"].filter(_IS_TRIAL, day=as_of).select("learner_id", "trial_ends_on").collect()
    return scored["trial"].join(ends, "learner_id", maintain_order="left").rename({"chance": "p_convert"})
