"""Do the habit model's 90% bands cover the simulator's truth, and do the reasons name true effects?

python -m benchmarks.simulated_truth FOLDER [--seeds 20] [--learners 10000]

Each seed is a business of its own. Their feature tables are built in one home in FOLDER, which a second run reuses.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax

from learnloop.dbt.build import build_features
from learnloop.dbt.project import Project
from learnloop.home import Home
from learnloop.home.store import open_last_run
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.churn.subscribers import fit_subscribers
from learnloop_ml.habits.choice_fit import fit_choice
from learnloop_ml.habits.outputs import curve_table, parameter_table
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.habits.strength import LEVEL, daily_run
from learnloop_ml.habits.usage_fit import fit_usage
from learnloop_ml.habits.what_if import what_ifs
from learnloop_ml.simulate.business import simulate
from learnloop_ml.simulate.truth import Truth

AS_OF, TRUTH = date(2025, 3, 10), Truth()
BY_LEARNER = ["learners", "habit_days", "learner_snapshots", "choice_occasions", "trial_summaries"]
BY_LEARNER += ["subscriber_snapshots", "snapshot_labels"]
TRUE_CURVES = {
    "usage_stock": TRUTH.habit,
    "recency": TRUTH.absence,
    "lifetime": TRUTH.fading,
    "weekday": lambda weekday: np.array(TRUTH.weekday_effects)[weekday.astype(int) - 1],
}
STANDS_IN_FOR_USE = "^(usage_stock|learner_effect|recency|streak)"
"""The simulator's buyers act on the trial's active days and on the stock a week earlier, which are no inputs of the
contract equation. So these terms have no true curve there."""
TRUE_REASONS = "active|activity|household|paid term|signed up"
"""Use and the household move a renewal. Use fades after sign-up, and the terms paid reveal loyalty."""


def build_home(folder: Path, seeds: int, learners: int) -> None:
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in ("learners", "contracts", "sessions")}
    for seed in range(seeds):
        business = simulate(learners, AS_OF, seed=seed).tables
        for name, tables in parts.items():
            ids = pl.selectors.by_name("learner_id", "household_id", require_all=False)
            tables.append(business[name].with_columns(ids.as_expr() + f"-{seed}"))
    (data := folder / "data").mkdir(parents=True)
    for name, tables in {**parts, "offers": [business["offers"]]}.items():
        pl.concat(tables).write_parquet(data / f"{name}.parquet")
    run = ["run", str(data), "--home", str(folder / "home"), "--as-of", str(AS_OF), "--only", "features"]
    subprocess.run([sys.executable, "-m", "learnloop", *run], check=True, stdout=subprocess.DEVNULL)

    home = Home(folder / "home")
    store, settings = open_last_run(home), home.settings()
    project = Project(home, settings)
    build_features(project, store, settings, ["habit_days", "choice_occasions"], store.cohorts())
    build_features(project, store, settings, ["daily_offers", "subscriber_snapshots"])


def tables_of(folder: Path, seed: int) -> dict[str, pl.LazyFrame]:
    def read(name: str) -> pl.LazyFrame:
        path = folder / "home" / "features" / name
        return pl.scan_parquet(path / "*.parquet" if path.is_dir() else path.with_suffix(".parquet"))

    tables = {"daily_offers": read("daily_offers")}
    for name in BY_LEARNER:
        rows = read(name).filter(pl.col("learner_id").str.ends_with(f"-{seed}")).collect()
        tables[name] = rows.sort(pl.selectors.by_name("learner_id", "day", require_all=False)).lazy()
    return tables


def true_revenue_change(tables: dict[str, pl.LazyFrame], change: float) -> float:
    """Prices move neither purchases nor a renewal's plan. They only move a new buyer from plan to plan."""
    names, appeal = [plan.name for plan in TRUTH.plans], np.array([plan.appeal for plan in TRUTH.plans])
    offers = tables["daily_offers"].collect().pivot("plan", index="day", values="price")
    bought = tables["choice_occasions"].drop_nulls("chosen_plan").filter(pl.col("day") >= AS_OF - timedelta(365))
    bought = bought.collect().join(offers, "day")
    is_kept = bought.select(pl.col("current_plan").eq_missing(name).alias(name) for name in names).to_numpy()

    def revenue(prices: np.ndarray) -> float:
        chosen = softmax(appeal - TRUTH.price_sensitivity * prices, axis=1)
        return float((np.where(is_kept.any(axis=1, keepdims=True), is_kept, chosen) * prices).sum())

    prices = bought[names].to_numpy()
    return revenue(prices * (1 + change)) / revenue(prices) - 1


def bands(tables: dict[str, pl.LazyFrame], seed: int) -> Iterator[tuple[str, float, float, float, float, bool]]:
    """Each band's name, truth, estimate and bounds, and whether a term with no effect is marked clear."""
    settings = HabitsSettings()
    usage = fit_usage(tables, AS_OF, settings, seed=seed).model
    tables |= {"choice_states": usage.predict(tables, AS_OF)["choice_states"].lazy()}
    choice = fit_choice(tables, AS_OF, settings, seed).model
    equations = {**usage.equations(), "contract": choice}

    for (equation, term), curve in curve_table(equations).group_by("equation", "term", maintain_order=True):
        if equation == "contract" and curve["term"].str.contains(STANDS_IN_FOR_USE).any():
            continue
        true_curve = TRUE_CURVES.get(str(term), np.zeros_like) if equation == "session" else np.zeros_like
        truths = true_curve(curve["x"].to_numpy())
        is_falsely_clear = curve["is_clear"].any() and not truths.any()
        # The first point is pinned at zero. A curve is judged halfway along, and at its end.
        for place, at in [("middle", len(curve) // 2), ("end", len(curve) - 1)]:
            band = curve["effect", "lower", "upper"].row(at)
            yield f"{equation} {term}, {place}", truths[at] - truths[0], *band, is_falsely_clear

    gain = TRUTH.habit(daily_run(usage.session, TRUTH.stock_half_life_days)["usage_stock"].to_numpy())
    gain -= gain[0]
    known = {
        "session habit_gain": gain[-1],
        "session days_to_level_off": (gain >= LEVEL * gain[-1]).argmax() + 1,
        "session learner_sd": TRUTH.learner_sd,
        "session learner_persistence_30d": 1,
        "session habit_sd": 0,
        "game learner_sd": 1,
        "game learner_persistence_30d": 1,
        "game session_correlation": 0,
        "contract price": -TRUTH.price_sensitivity,
        "contract price_level": 0,
        "contract price_sd": 0,
        "contract plan_taste_sd": 0,
        "contract length_power": 0,
    }
    for equation, name, *band in parameter_table(equations, usage.parameters()).rows():
        key = f"{equation} {name}".replace("still_rising_after_days", "days_to_level_off")
        if key in known:
            yield key, known[key], *band, False
    for row in what_ifs(choice, tables, AS_OF, settings, seed).table.iter_rows(named=True):
        truth = true_revenue_change(tables, row["change"]) if row["measure"] == "revenue" else 0
        name = "what if {scenario} of {plan} {change:+}: {measure}".format(**row)
        yield name, truth, row["relative_change"], row["lower"], row["upper"], False


def reasons(tables: dict[str, pl.LazyFrame], seed: int) -> pl.Series:
    """Every fact that today's subscribers are given as a reason."""
    scored = fit_subscribers(tables, "renewal", ChurnSettings(), seed).model.predict(tables, AS_OF)["renewal"]
    return scored["reasons"].str.extract("than usual: ([^(]+)").drop_nulls().str.split("; ").explode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--learners", type=int, default=10_000)
    given = parser.parse_args()
    if not given.folder.exists():
        build_home(given.folder, given.seeds, given.learners)

    rows, told = [], []
    for seed in range(given.seeds):
        tables = tables_of(given.folder, seed)
        rows += bands(tables, seed)
        told.append(reasons(tables, seed))
    numbers = dict.fromkeys(["truth", "estimate", "lower", "upper"], pl.Float64)
    found = pl.DataFrame(rows, {"band": pl.String, **numbers, "falsely_clear": pl.Boolean}, orient="row")
    summary = found.group_by("band", maintain_order=True).agg(
        pl.col(*numbers).mean(),
        seeds=pl.len(),
        covered=pl.col("truth").is_between(pl.col("lower") - 1e-9, pl.col("upper") + 1e-9).sum(),
        falsely_clear=pl.col("falsely_clear").sum(),
    )
    with pl.Config(tbl_rows=-1, tbl_width_chars=200, fmt_str_lengths=60, float_precision=4, tbl_formatting="NOTHING"):
        print(summary)
        facts = pl.concat(told)
        print(facts.str.replace_all(r"\d+", "N").value_counts(sort=True))
    print(f"{(~facts.str.contains(TRUE_REASONS)).mean():.1%} of {len(facts):,} reasons name something with no effect")


if __name__ == "__main__":
    main()
