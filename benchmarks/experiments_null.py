"""False alarms under daily looks, and the variance that the adjustment takes out, on real logs.

python -m benchmarks.experiments_null DATA FIRST_DAY

Learners enter over the 90 days from FIRST_DAY, and arms are drawn at random by household, so every effect is false.
"""

import sys
import tempfile
from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.harness import measure
from learnloop.notebook import open_tables
from learnloop_ml.core.fit_result import Tables
from learnloop_ml.core.samples import at_most
from learnloop_ml.experiments.adjustment import expected_outcomes, usable_covariates
from learnloop_ml.experiments.comparison import compare, periods
from learnloop_ml.experiments.outcomes import household_numbers, metrics_of, observe
from learnloop_ml.experiments.settings import ExperimentsSettings
from learnloop_ml.experiments.timeline import day_numbers

LOOKS, DRAWS, LEARNERS = 90, 200, 5_000
TREATED_SHARES = (0.5, 0.9)
SETTINGS = ExperimentsSettings()
TABLES = ["learners", "active_days", "contract_terms", "contract_states", "renewal_decisions", "trial_summaries"]


def entrants(tables: Tables, first_day: date) -> pl.DataFrame:
    """Each learner on a random day, if they had been active in the 56 days before it."""
    learners = tables["learners"].select("learner_id", household=pl.coalesce("household_id", "learner_id")).collect()
    days = np.datetime64(first_day) + np.random.default_rng(0).integers(LOOKS, size=len(learners))
    assignments = learners.sort("learner_id").with_columns(experiment=pl.lit(""), variant=pl.lit(""), assigned_on=days)
    observed = observe(assignments, tables, first_day + timedelta(LOOKS + SETTINGS.activity_days), SETTINGS)
    return observed.filter(pl.col("before_active_days_56d") > 0)


def against_cuped(rows: pl.DataFrame) -> None:
    for metric in ("active", "active_days"):
        outcome, earlier = rows[metric].to_numpy(), rows["before_active_days_28d"].to_numpy()
        cuped = outcome.var() * (1 - np.corrcoef(outcome, earlier)[0, 1] ** 2)
        ours = np.var(outcome - expected_outcomes(rows, metric, usable_covariates(rows), 0))
        print(
            f"{metric}, {len(rows):,} learners: {1 - ours / outcome.var():.0%} of the variance is taken out, "
            f"which leaves {1 - ours / cuped:.0%} less than CUPED on 28 days"
        )


def false_alarms(rows: pl.DataFrame, first_day: date) -> None:
    rows = rows.with_columns(number=household_numbers(rows))
    luck = np.random.default_rng(1).random((DRAWS, len(rows)))
    metrics, covariates = metrics_of(rows), usable_covariates(rows)
    alarms: dict[tuple[float, str], set[int]] = defaultdict(set)
    for look, metric in ((look, metric) for look in range(LOOKS) for metric in metrics):
        day = first_day + timedelta(SETTINGS.activity_days + look)
        known = rows.filter(pl.col(f"{metric}_known_on") <= day).drop_nulls(metric)
        if known[metric].n_unique() < 2:
            continue
        # The prediction does not depend on the arms, so one serves all draws.
        residual = known[metric].to_numpy() - expected_outcomes(known, metric, covariates, 0)
        household, period = household_numbers(known), periods(day_numbers(known["assigned_on"]))
        for draw, numbers in enumerate(luck[:, known["number"].to_numpy()]):
            for share in TREATED_SHARES:
                found = compare(residual, numbers < share, household, period)
                if found and abs(found.effect) > 1.96 * found.standard_error:
                    alarms[share, "fixed"].add(draw)
                    if abs(found.effect) > found.sequential_margin(SETTINGS.false_alarm_rate / len(metrics)):
                        alarms[share, "sequential"].add(draw)
    for share in TREATED_SHARES:
        print(
            f"{share:.0%} treated, {len(rows):,} learners: {len(alarms[share, 'sequential'])} of {DRAWS} draws ever "
            f"show an effect on any of {', '.join(metrics)}; with fixed 95% intervals, {len(alarms[share, 'fixed'])}"
        )


def main(data: str, first: str) -> None:
    first_day = date.fromisoformat(first)
    as_of = str(first_day + timedelta(LOOKS + SETTINGS.activity_days))
    with tempfile.TemporaryDirectory() as home:
        measure(
            [sys.executable, "-m", "learnloop", "run", data, "--home", home, "--as-of", as_of, "--only", "features"]
        )
        tables = open_tables(home)[0]
        rows = entrants({name: tables[name] for name in TABLES}, first_day)
    against_cuped(rows)
    false_alarms(at_most(rows, LEARNERS, 0), first_day)


if __name__ == "__main__":
    main(*sys.argv[1:])
