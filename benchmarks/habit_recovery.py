"""Does the session equation find known curves, and no habit where there is none?

python benchmarks/habit_recovery.py [LEARNERS] [SEEDS]
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from planted_habits import Planted, planted_tables

from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.rows import numbered, numbered_learners
from learnloop_ml.habits.strength import habit_formation
from learnloop_ml.habits.usage_fit import daily_inputs
from learnloop_ml.simulate.truth import Truth

CASES = {
    "steady learners": Planted(),
    "drifting learners": Planted(replace(Truth(), learner_sd=1.2, session_base=-0.5), persistence=0.9),
    "no habit": Planted(replace(Truth(), stock_effect=0, recency_effect=0)),
}
STEADY_STOCK = 15


def recover(truth: Planted, learners: int, seed: int) -> dict[str, float]:
    tables, known = planted_tables(learners, seed=seed, truth=truth), truth.curves
    days = numbered(tables["habit_days"], numbered_learners(tables))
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
    stock = curves["usage_stock",]
    return {
        "days": len(days),
        "stock_effect": np.interp(STEADY_STOCK, stock["x"], stock["effect"]),
        "true_stock_effect": float(np.diff(known.habit(np.array([stock["x"][0], STEADY_STOCK])))[0]),
        "learner_sd": session.spread,
        "true_sd": known.learner_sd,
        "persistence": session.persistence,
        "stock_covered": covered["usage_stock"],
        "shaped_covered": np.mean([covered[term] for term in true_curves]),
        "all_covered": np.mean(list(covered.values())),
        "finds_habit": float("days_to_level_off" in habit_formation(session, known.stock_half_life_days, seed)),
    }


if __name__ == "__main__":
    learners, seeds = map(int, [*sys.argv[1:], *["88000", "5"][len(sys.argv) - 1 :]])
    pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, tbl_hide_dataframe_shape=True)
    for name, truth in CASES.items():
        results = pl.DataFrame([recover(truth, learners, seed) for seed in range(seeds)])
        print(
            f"{name}: each seed, then the mean", pl.concat([results, results.mean()], how="vertical_relaxed"), sep="\n"
        )
