"""Forecast a plan's renewals over three months from past days, and compare with what happened.

    python -m benchmarks.retention_forecast DATA PLAN 2021-06-01 2021-10-01

DATA holds contracts.parquet with one row per term. Leave three months and a grace period after the last day.
"""

import argparse
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from learnloop.defs.run import run_pipeline
from learnloop.home import Home
from learnloop.notebook import open_tables
from learnloop_ml.retention.forecast import month_edges
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.shifts import no_shifts
from learnloop_ml.retention.training import fit_retention

MONTHS, GRACE = 3, timedelta(14)
BASELINES = ["geometric", "beta_geometric"]


def actual_renewals(contracts: pl.DataFrame, plan: str, day: date, paid_only: bool) -> int:
    """From the raw rows: how often those on the plan that morning renewed, on any plan, when due in the window."""
    end, renewals = month_edges(day)[MONTHS], 0
    terms = contracts.with_columns(pl.col("ends_at").fill_null(date.max - GRACE)).sort("starts_at", "ends_at")
    for (history,) in (
        terms.group_by("learner_id").agg(pl.struct("starts_at", "ends_at", "plan")).drop("learner_id").rows()
    ):
        past = [(term["ends_at"], term["plan"]) for term in history if term["starts_at"] < day]
        paid_until, its_plan = max(past, default=(date.min, None))
        if its_plan != plan or paid_until < (day if paid_only else day - GRACE):
            continue
        for term in history[len(past) :]:
            if paid_until < min(end, term["ends_at"]) and term["starts_at"] <= paid_until + GRACE:
                paid_until, renewals = term["ends_at"], renewals + 1
    return renewals


def forecasts(tables: dict[str, pl.LazyFrame], plan: str, day: date) -> dict[str, float]:
    """The product's forecast, and each pooled curve's, in which a change of plan is only censored."""
    model, clock = fit_retention(tables, RetentionSettings()).model, (plan, "renewal")
    fitted, models = model.plans[clock], {"learnloop": model}
    for name in BASELINES:
        pooled = replace(fitted, shifts=no_shifts(fitted.selection.curves[name]))
        models[name] = replace(model, plans={clock: pooled}, moves=model.moves.clear())
    return {
        name: each.predict(tables, day)["plan_forecast"].filter(plan=plan)["renewals"][:MONTHS].sum()
        for name, each in models.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("plan")
    parser.add_argument("days", nargs="+", type=date.fromisoformat)
    args = parser.parse_args()
    contracts, rows = pl.read_parquet(args.data / "contracts.parquet"), []
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        home.remember(args.data)
        for day in args.days:
            run_pipeline(home, day, ["retention"])
            tables = dict(open_tables(folder)[0])
            paid = tables | {"subscriber_clocks": tables["subscriber_clocks"].filter(pl.col("paid_until") >= day)}
            for who, known in {"all, with those in grace": tables, "paid up": paid}.items():
                actual = actual_renewals(contracts, args.plan, day, paid_only=known is paid)
                errors = {name: 100 * (value / actual - 1) for name, value in forecasts(known, args.plan, day).items()}
                rows.append({"subscribers": who, "day": day, "renewals": actual, **errors})
    results = pl.DataFrame(rows).sort("subscribers", "day")
    with pl.Config(tbl_rows=-1, float_precision=1, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True):
        print("Error of the forecast, in per cent", results, "Mean absolute error", sep="\n")
        print(results.group_by("subscribers", maintain_order=True).agg(pl.col("learnloop", *BASELINES).abs().mean()))


if __name__ == "__main__":
    main()
