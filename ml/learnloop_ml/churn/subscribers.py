"""The risks of subscribers and the chances of trials, learnt from weekly snapshots of the past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from learnloop_ml.churn.contest import Risk, hold_contest
from learnloop_ml.churn.encoding import varying
from learnloop_ml.churn.entrants import BLEND, WITH_HABIT, Entrants, tabular_entrants
from learnloop_ml.churn.samples import rarer_outcomes, weighted_sample
from learnloop_ml.churn.scorers import BaseRate, Logistic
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
class _Definition:
    subject: str
    population: pl.Expr
    happened: pl.Expr
    closes_on: pl.Expr
    outcome: pl.Expr
    """What the snapshots of one outcome have in common, besides the learner."""
    needs: str


_DEFINITIONS: dict[Question, _Definition] = {
    "renewal": _Definition(
        "Not renewing",
        _FACES_RENEWAL,
        # A long term shows in every snapshot, and its early weeks would drown those in which the choice is made.
        pl.when((pl.col("days_left") < 35) | (pl.col("days_left") // 7 % 8 == 0)).then("has_not_renewed"),
        pl.col("paid_until"),
        pl.col("paid_until"),
        "a renewal whose grace period has passed",
    ),
    "early_exit": _Definition(
        "Leaving before the paid time ends",
        ~_IS_TRIAL,
        pl.when(~_IS_DUE | ~pl.col("has_not_renewed")).then("has_left_30d"),
        pl.col("day") + pl.duration(days=HORIZON_DAYS - 1),
        pl.col("day").cast(pl.Int32) // HORIZON_DAYS,
        "subscribers who have been followed for 30 days and the grace period",
    ),
    "trial": _Definition(
        "Trial conversion",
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
    apart: Mapping[str, Risk]
    plans: list[str]
    """Those with a known outcome."""

    def chances(self, rows: pl.DataFrame) -> np.ndarray:
        """For those who are not scored apart."""
        return self.risk.chances(rows)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        rows = snapshots(tables, self.question).filter(day=as_of).collect()
        main = rows.filter(_GROUP == "main")
        caveat = main.select(pl.when(~pl.col("plan").is_in(self.plans)).then(pl.lit(BORROWED_CAVEAT))).to_series()
        reasons = pl.concat_str("reasons", caveat, separator=" ", ignore_nulls=True)
        scored = [self.risk.explained(main, self.risk.chances(main)).with_columns(reasons=reasons)]
        for name, risk in self.apart.items():
            group = rows.filter(name == _GROUP)
            scored.append(group.select("learner_id", chance=risk.chances(group), reasons=_APART[name]))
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
    if (main := labelled.filter(_GROUP == "main")).is_empty():
        raise NotEnoughData(f"it needs {definition.needs}")

    contest = hold_contest(main, lambda rows: _entrants(rows, question, features, seed), settings, seed)
    prior = LAPSE_PRIOR_APART if question == "renewal" else contest.risk.usual
    apart = {name: _fit_apart(labelled.filter(name == _GROUP), features, prior, settings, seed) for name in _APART}
    model = SubscriberModel(question, contest.risk, apart, sorted(main["plan"].drop_nulls().unique()))
    trial_model = replace(model, risk=contest.trial_risk) if contest.trial_risk else None
    return contest.report(definition.subject, main, model, trial_model)


def _entrants(rows: pl.DataFrame, question: Question, features: Sequence[str], seed: int) -> Entrants:
    """The habit state enters through rivals of the plain models, so it stays only if it helps on later days."""
    others: Entrants = {}
    # Renewals are few, and a handful of features that nearly always matter steadies the blend.
    if question == "renewal" and (history := varying(rows, [name for name in _HISTORY if name in features])):
        others["contract_history"] = cache(lambda: Logistic.fit(rows, history))
    plain = [name for name in features if not name.startswith(OTHER_MODELS["habit_snapshots"])]
    entrants = tabular_entrants(rows, plain, seed, others)
    if len(plain) < len(features) and BLEND in entrants:
        with_habit = tabular_entrants(rows, features, seed, others)
        entrants |= {name + WITH_HABIT: with_habit[name] for name in ("lightgbm", BLEND)}
    return entrants


def _fit_apart(rows: pl.DataFrame, features: Sequence[str], prior: float, settings: ChurnSettings, seed: int) -> Risk:
    training = weighted_sample(rows, settings.max_rows, seed)
    base_rate = BaseRate.fit(training, prior)
    has_enough = rarer_outcomes(rows) >= settings.min_outcomes
    entrant = tabular_entrants(training, features, seed).get(BLEND) if has_enough else None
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
