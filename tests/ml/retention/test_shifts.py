from itertools import product

import numpy as np
import polars as pl
import pytest

from learnloop_ml.retention.breaks import break_probabilities
from learnloop_ml.retention.cohorts import curve_tables
from learnloop_ml.retention.families import BETA_GEOMETRIC
from learnloop_ml.retention.findings import findings
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.training import fit_retention
from tests.support.planted_retention import cohort_counts, library_tables, month

SEEDS = range(3)


def fitted(counts, subscribers=({},)):
    tables = library_tables(counts, month(25), subscribers)
    return fit_retention(tables, RetentionSettings()).model, tables


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("parameter", "after"), [("churn", -0.6), ("spread", -2.4), ("shape", 0.4)])
def test_a_planted_break_is_found_in_the_right_parameter(parameter, after, seed):
    counts = cohort_counts(seed, lambda cohort: {parameter: after} if cohort >= 12 else {}, size=2000)
    breaks = findings(*fitted(counts))["cohort_changepoints"]
    assert breaks.filter(parameter=parameter, cohort="2021-01")["p_break"].item() > 0.5
    assert breaks.filter(pl.col("p_break") > 0.5).height == 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("months", [(), (14,), range(14, 99)], ids=["none", "one month", "lasting"])
def test_no_break_is_found_without_one_or_in_a_calendar_shock(months, seed):
    found = findings(*fitted(cohort_counts(seed, shock=lambda at: 0.08 * (at in months), size=2000)))
    assert found["cohort_changepoints"]["p_break"].max() < 0.5
    effects = dict(found["calendar_effects"].select("month", "effect").rows())
    assert (effects[month(14)] - effects[month(13)] > 0.25) == bool(months)


def test_break_probabilities_equal_the_sum_over_every_set():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(30, 7))
    precision, pull = design.T @ design, design.T @ (design @ [0.7, 0, 0, -0.5, 0, 0, 0] + rng.normal(size=30))
    sets, weights = np.array(list(product([False, True], repeat=7))), []
    for chosen in sets:
        matrix = precision[np.ix_(chosen, chosen)] + np.eye(chosen.sum())
        fit = pull[chosen] @ np.linalg.solve(matrix, pull[chosen])
        weights.append(np.exp(fit / 2) / np.sqrt(np.linalg.det(matrix)) * (0.1 / 0.9) ** chosen.sum())
    assert break_probabilities(precision, pull, 0.1) == pytest.approx(np.average(sets, 0, weights), abs=0.01)


def test_young_cohorts_borrow_from_the_latest_regime_and_are_never_certain():
    counts = cohort_counts(0, lambda cohort: {"churn": -0.3} if cohort >= 12 else {})
    flawless = counts.tail(1).with_columns(cohort=pl.lit("2022-01"), at_risk=5, leavers=0).cast(counts.schema)
    model, tables = fitted(pl.concat([counts, flawless]), [{"cohort": "2022-02"}])
    _, curves = curve_tables(model, tables, ["2020-03", "2022-01", "2022-02"])
    first = curves.filter("is_selected", period=1)
    assert first["survival"].to_list() == pytest.approx([0.731, 0.574, 0.574], abs=0.035)
    widths = first["upper"] - first["lower"]
    assert 0.02 < widths[0] < widths[1] < widths[2]


def test_a_cohort_gets_the_same_curve_whichever_others_are_built_with_it():
    model, tables = fitted(cohort_counts(0, size=50))
    alone, together = (curve_tables(model, tables, each)[1] for each in (["2020-05"], ["2020-04", "2020-05"]))
    assert alone.equals(together.filter(cohort="2020-05"))


def test_cohort_intervals_cover_their_own_truths():
    covered = []
    for seed in range(10):
        churn = np.random.default_rng(seed + 100).normal(-1, 0.2, 24)
        counts = cohort_counts(seed, lambda cohort, churn=churn: {"churn": churn[cohort]}, size=200)
        _, curves = curve_tables(*fitted(counts), counts["cohort"].unique().to_list())
        rows = curves.filter(model="beta_geometric", period=6).sort("cohort")
        true = np.exp(BETA_GEOMETRIC.log_survival(np.column_stack([churn, np.full(24, -1.2)]), 6))
        covered += list((rows["lower"].to_numpy() <= true) & (true <= rows["upper"].to_numpy()))
    print(f"cohort curves cover {np.mean(covered):.3f}")
    assert 0.85 <= np.mean(covered) <= 0.95


@pytest.mark.parametrize(("after", "renewal"), [(-0.3, 0.574), (-1.0, 0.731)])
def test_forecasts_follow_a_shift_only_if_it_lasts(after, renewal):
    counts = cohort_counts(0, lambda cohort: {"churn": after} if cohort >= 12 else {})
    model, tables = fitted(counts, [{"cohort": "2022-02"}])
    assert model.plans["monthly", "renewal"].do_shifts_last == (after != -1)
    assert model.predict(tables, month(25))["subscriber_value"]["p_renew"].item() == pytest.approx(renewal, abs=0.02)
