"""Fits every plan, and reports how the families forecast."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Tables, Validation
from learnloop_ml.core.threads import one_blas_thread
from learnloop_ml.retention.evidence import forecast_evidence
from learnloop_ml.retention.families import FAMILIES, GEOMETRIC
from learnloop_ml.retention.lifetimes import totals
from learnloop_ml.retention.model import RetentionModel
from learnloop_ml.retention.plans import Clock, PlanModel, by_clock, plan_lengths, plan_names
from learnloop_ml.retention.priors import is_thin, prior_for, thin_plan
from learnloop_ml.retention.regressions import compare_regressions
from learnloop_ml.retention.selection import (
    TIE,
    Backtest,
    Selection,
    forecast_errors,
    run_backtests,
    select,
    with_covariates,
)
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.shifts import fit_shifts, month_number, no_shifts
from learnloop_ml.retention.signals import Signals

WINNER = "best_per_plan"


def fit_retention(tables: Tables, settings: RetentionSettings) -> FitResult:
    """Reads `retention_counts`, `renewal_signals`, `plan_moves` and `term_traits`."""
    if not (names := plan_names(tables)):
        raise NotEnoughData("it needs contracts")
    counts = by_clock(tables["retention_counts"].collect())
    lengths, thin = plan_lengths(tables), []
    plans, backtests, notes = {}, {}, []
    for clock, name in names.items():
        if clock not in counts:
            notes.append(f"{name}: no {clock[1]} has been faced and decided yet, so it has no curve.")
            continue
        if clock[1] == "week" and not counts[clock]["leavers"].sum():
            notes.append(f"{name}: no one has withdrawn yet, so it has no curve.")
            continue
        if is_thin(counts[clock]):
            thin.append(clock)
            continue
        backtests[clock] = run_backtests(counts[clock])
        selection = select(counts[clock], backtests[clock])
        plain = selection.curves[selection.selected]
        curve = with_covariates(plain, counts[clock], backtests[clock], settings.covariates)
        with one_blas_thread():
            shifts, do_last = fit_shifts(curve, counts[clock]), do_shifts_last(selection.selected, backtests[clock])
        plans[clock] = PlanModel(selection, shifts, int(counts[clock]["at_risk"].sum()), do_last, lengths[clock])
        if counts[clock]["period"].n_unique() == 1:
            notes.append(f"{name}: only one period has been seen, so its curve assumes that later ones are like it.")
    for clock in thin:
        plans[clock] = thin_plan(counts[clock], prior_for(clock[1], lengths[clock], plans, settings), lengths[clock])
        leavers, decisions = counts[clock].select(pl.col("leavers", "at_risk").sum()).row(0)
        notes.append(
            f"{names[clock]}: with {leavers:,} leaving in {decisions:,} decisions, its curve leans on a prior."
        )

    model = RetentionModel(
        plans, Signals.fit(tables["renewal_signals"].collect()), tables["plan_moves"].collect(), settings
    )
    tested = {clock: backtests[clock] for clock in plans if backtests.get(clock)}
    chosen = {plan.selection.selected for plan in plans.values()}
    winner = chosen.pop() if len(chosen) == 1 else WINNER
    return FitResult(
        model,
        metric="log_loss",
        higher_is_better=False,
        candidates=_candidates(plans, tested, names),
        winner=winner,
        baseline=GEOMETRIC.name,
        validation=_validation(model, {clock: each[-1] for clock, each in tested.items()}) if tested else None,
        parameters={"plans": len(plans), "decisions": sum(plan.decisions for plan in plans.values())},
        tables=_regressions({names[clock]: counts[clock] for clock in plans}),
        notes=notes,
        evidence=forecast_evidence(list(tested.values()), is_baseline=winner == GEOMETRIC.name) if tested else None,
    )


def do_shifts_last(family: str, backtests: Sequence[Backtest]) -> bool:
    """Shifts describe the past, but are noisy to forecast with, so they must win clearly on the latest days.

    The standard error treats decisions as independent, which those of one month are not; hence three of them.
    """
    if not backtests:
        return False
    shifts = fit_shifts(backtests[-1].curve(family), backtests[-1].train)
    held_out = totals(backtests[-1].held_out.with_columns(month_number("due_on")), "cohort", "month")
    # A forecast is about those who have already joined.
    held_out = held_out.filter(pl.col("cohort") <= shifts.cohorts[-1])
    shifted, pooled = expit(shifts.log_odds(held_out)[0]), shifts.curve.hazard(held_out)
    leavers, stayers = held_out["leavers"].to_numpy(), (held_out["at_risk"] - held_out["leavers"]).to_numpy()
    on_leaving, on_staying = np.log(shifted / pooled), np.log((1 - shifted) / (1 - pooled))
    gain = leavers @ on_leaving + stayers @ on_staying
    return bool(gain > max(TIE, 3 * np.sqrt(leavers @ on_leaving**2 + stayers @ on_staying**2)))


def _candidates(
    plans: Mapping[Clock, PlanModel], tested: Mapping[Clock, list[Backtest]], names: Mapping[Clock, str]
) -> list[Candidate]:
    def candidate(name: str, families: Mapping[Clock, str]) -> Candidate:
        forecasts = [(each.curve(families[clock]), each.held_out) for clock in tested for each in tested[clock]]
        chosen = ", ".join(f"{names[clock]}: {family}" for clock, family in families.items())
        return Candidate(name, forecast_errors(forecasts) if forecasts else {}, {"families": chosen[:500]})

    best = {clock: plan.selection.selected for clock, plan in plans.items()}
    return [candidate(WINNER, best), *(candidate(name, dict.fromkeys(plans, name)) for name in FAMILIES)]


def _validation(model: RetentionModel, latest: Mapping[Clock, Backtest]) -> Validation:
    def evaluate(other: Model) -> float:
        selections = {clock: cast(RetentionModel, other).plans[clock].selection for clock in latest}
        forecasts = [(each.curves[each.selected], latest[clock].held_out) for clock, each in selections.items()]
        return forecast_errors(forecasts)["log_loss"]

    plans = {}
    for clock, backtest in latest.items():
        curve = backtest.curve(model.plans[clock].selection.selected)
        selection = Selection(backtest.curves, curve.family.name, {})
        plans[clock] = PlanModel(selection, no_shifts(curve), int(backtest.train["at_risk"].sum()))
    return Validation(replace(model, plans=plans), evaluate)


def _regressions(counts: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    parts = []
    for name, rows in counts.items():
        with suppress(NotEnoughData):
            parts.append(compare_regressions(rows).with_columns(plan=pl.lit(name), decisions=rows["at_risk"].sum()))
    return {"regressions": pl.concat(parts)} if parts else {}
