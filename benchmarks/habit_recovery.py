"""Does the session equation find known curves, and no habit where there is none?

python -m benchmarks.habit_recovery [--learners N] [--seeds N] [--case NAME]...
"""

import argparse
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.rows import numbered, numbered_learners
from learnloop_ml.habits.strength import habit_formation
from learnloop_ml.habits.usage_fit import daily_inputs
from learnloop_ml.simulate.history import History
from learnloop_ml.simulate.people import draw_people
from learnloop_ml.simulate.truth import Truth
from tests.support.planted_habits import AS_OF, Planted, planted_tables

STEADY_STOCK = 15


def planted_days(learners: int, seed: int, truth: Planted) -> pl.DataFrame:
    tables = planted_tables(learners, seed=seed, truth=truth)
    return numbered(tables["habit_days"], numbered_learners(tables))


def demo_days(learners: int, seed: int, truth: Planted) -> pl.DataFrame:
    """The demo's simulator, with households, late renewals and comebacks, short of writing its logs."""
    rng, calendar = np.random.default_rng(seed), pl.date_range(AS_OF - timedelta(730), AS_OF, closed="left", eager=True)
    people = draw_people(learners, len(calendar), truth.curves, rng).with_columns(in_campaign=False)
    history, number, day = History(people, calendar, truth.curves, rng), pl.col("learner").cast(pl.Int64), pl.col("day")
    trials = people.select(number, starts="first_day", ends=pl.col("first_day") + truth.curves.trial_days)
    spans = pl.concat([trials, history.terms().select(number, "starts", "ends")], how="vertical_relaxed").sort(
        "learner", "starts"
    )
    rate, came = np.log(2) / truth.curves.stock_half_life_days, pl.col("is_active")
    run = (
        day - pl.when(came & ~(came & (day.shift(-1) == day + 1)).shift().fill_null(False)).then(day).forward_fill()
    ) + 1
    return (
        spans.select(
            "learner",
            past_contracts=pl.int_range(pl.len()).over("learner"),
            day=pl.int_ranges("starts", pl.col("ends").clip(upper_bound=len(calendar))),
        )
        .explode("day")
        .join(history.active_days().with_columns(is_active=True), ["learner", "day"], "left", maintain_order="left")
        .with_columns(came.fill_null(False))
        .with_columns(
            usage_stock=((came * (rate * day).exp()).cum_sum().shift() * (-rate * (day - 1)).exp()).over("learner"),
            streak=pl.when(came).then(run).forward_fill().shift().over("learner"),
            recency=day - pl.when(came).then(day).forward_fill().shift().over("learner"),
            lifetime=day - day.min().over("learner"),
            days_since_contract=pl.when(pl.col("past_contracts") > 0).then(0),
            contract_state=pl.when(pl.col("past_contracts") > 0).then(pl.lit("paid")).otherwise(pl.lit("trial")),
            day=pl.lit(calendar[0]) + pl.duration(days=day),
        )
        .filter(pl.col("lifetime") > 0)
    )


CASES = {
    "demo": (demo_days, Planted()),
    "steady": (planted_days, Planted()),
    "drifting": (planted_days, Planted(replace(Truth(), learner_sd=1.2, session_base=-0.5), persistence=0.9)),
    "no_habit": (planted_days, Planted(replace(Truth(), stock_effect=0, recency_effect=0))),
}


def recover(case: str, learners: int, seed: int) -> dict[str, float]:
    draw, truth = CASES[case]
    days, known = draw(learners, seed, truth), truth.curves
    session = DailyEquation.fit(days, "is_active", daily_inputs(days))
    true_curves = {
        "usage_stock": known.habit,
        "recency": known.absence,
        "lifetime": known.fading,
        "weekday": lambda weekday: np.array(known.weekday_effects)[weekday.astype(int) - 1],
    }
    curves, covered = session.layout.curves(session.posterior).partition_by("term", as_dict=True), {}
    for (term,), curve in curves.items():
        values = true_curves.get(term, np.zeros_like)(curve["x"].to_numpy())
        # The first point is pinned, and so always covered.
        covered[term] = pl.Series(values - values[0]).is_between(curve["lower"], curve["upper"])[1:].mean()
    stock, ends = curves["usage_stock",], np.array([1, STEADY_STOCK])
    return {
        "days": len(days),
        "stock_effect": np.interp(STEADY_STOCK, stock["x"], stock["effect"]),
        "true_stock_effect": float(np.diff(known.habit(np.array([stock["x"][0], STEADY_STOCK])))[0]),
        # Few days have a stock near zero, so the rise from one session is known much better.
        "share_found_from_1": np.diff(np.interp(ends, stock["x"], stock["effect"]))[0]
        / np.diff(Truth().habit(ends))[0],
        "learner_sd": session.spread,
        "true_sd": known.learner_sd,
        "persistence": session.persistence,
        "stock_covered": covered["usage_stock"],
        "shaped_covered": np.mean([covered[term] for term in true_curves]),
        "all_covered": np.mean(list(covered.values())),
        "finds_habit": float("days_to_level_off" in habit_formation(session, known.stock_half_life_days, seed)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--learners", type=int, default=88_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--case", choices=CASES, action="append")
    given = parser.parse_args()
    pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, tbl_hide_dataframe_shape=True)
    for case in given.case or CASES:
        results = pl.DataFrame([recover(case, given.learners, seed) for seed in range(given.seeds)])
        print(f"{case}: each seed, then the mean\n{pl.concat([results, results.mean()], how='vertical_relaxed')}")
