"""Fitting the daily equations, and judging them on later days."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import polars as pl

from learnloop_ml.core.errors import if_supported
from learnloop_ml.core.evidence import weigh_evidence
from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Tables, Validation
from learnloop_ml.core.metrics import calibration_table, log_loss, log_losses, probability_metrics
from learnloop_ml.core.samples import at_most, sample_notes
from learnloop_ml.core.threads import one_blas_thread, side_by_side
from learnloop_ml.habits.baseline import Regression
from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.outputs import curve_table, term_notes
from learnloop_ml.habits.rows import attribute_names, numbered, numbered_learners, sample_learners
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.habits.strength import formation_in_words, habit_formation
from learnloop_ml.habits.susceptibility import habit_spread
from learnloop_ml.habits.terms import COUNTS, SESSION_EFFECT
from learnloop_ml.habits.usage import UsageModel

OURS, BASELINE = "gaussian_process", "logistic_regression"
VALIDATION_DAYS, EARLY_DAYS, BASELINE_DAYS, SPREAD_DAYS = 500_000, 300_000, 200_000, 500_000
HAS_SESSION = pl.col("has_completion").fill_null(False).alias("has_session")


def daily_inputs(days: pl.DataFrame) -> list[str]:
    return [*COUNTS, "contract_state", *attribute_names(days)]


def fit_usage(
    tables: Tables, as_of: date, settings: HabitsSettings, half_life_days: float = 14, seed: int = 0
) -> FitResult:
    """`tables` holds `habit_days` and `learners`; `half_life_days` is that of the usage stock."""
    recent = pl.col("day").is_between(as_of - timedelta(settings.history_days), as_of, "left")
    days = numbered(tables["habit_days"].filter(recent), numbered_learners(tables))
    all_days, days = len(days), sample_learners(days, settings.max_learner_days, seed)
    span = (as_of - (days.select(pl.col("day").filter("is_active").min()).item() or as_of)).days
    # The risk models hold out the latest quarter of the days whose outcomes have settled.
    settled = days["day"].filter(days["day"] < as_of - timedelta(settings.unseen_days)).sort()
    early_until = settled[len(settled) // 2] if len(settled) else date.min
    cut, evaluated = (
        as_of - timedelta(min(settings.held_out_days, span // 4)),
        sample_learners(days, VALIDATION_DAYS, seed),
    )
    train = evaluated.filter(pl.col("day") < cut)

    def optional(rows: pl.DataFrame, outcome: str) -> DailyEquation | None:
        return if_supported(DailyEquation.fit, rows, outcome, daily_inputs(days))

    def session_and_game() -> UsageModel:
        """The joint likelihood is the session's, times the game's given the sessions so far."""
        session = DailyEquation.fit(days, "is_active", daily_inputs(days))
        model = UsageModel(session, formation=habit_formation(session, half_life_days, seed))
        if days["has_game"].drop_nulls().n_unique() == 2:
            inputs = [*daily_inputs(days), SESSION_EFFECT]
            model = replace(model, game=if_supported(DailyEquation.fit, session.with_effect(days), "has_game", inputs))
        habit_sd, mean_strength = habit_spread(session, sample_learners(days, SPREAD_DAYS, seed))
        return replace(model, habit_sd=habit_sd, mean_strength=mean_strength)

    fits: list[Callable[[], Any]] = [
        session_and_game,
        partial(optional, train if len(train) < len(evaluated) else train.clear(), "is_active"),
        partial(optional, sample_learners(days.filter(pl.col("day") < early_until), EARLY_DAYS, seed), "is_active"),
        partial(optional, evaluated, "has_completion"),
        partial(optional, train, "has_completion"),
    ]
    with one_blas_thread():
        model, validation, early, completion, validation_completion = side_by_side(*fits)
    model = replace(model, completion=completion, early=early)
    scales = {
        f"{name}_{key}": value
        for name, equation in model.equations().items()
        for key, value in equation.layout.scales(equation.posterior).items()
    }
    report = FitResult(
        model,
        metric="log_loss",
        higher_is_better=False,
        candidates=[Candidate(OURS, {}, scales)],
        winner=OURS,
        baseline=None,
        parameters={"learner_days": len(days), "held_out_from": str(cut), "early_until": str(early_until)},
        tables={"curves": curve_table(model.equations())},
        notes=_notes(model, len(days), all_days),
    )
    return (
        _evaluated(report, model, UsageModel(validation, validation_completion), evaluated, cut, seed)
        if validation
        else report
    )


def _notes(model: UsageModel, days: int, all_days: int) -> list[str]:
    notes = [formation_in_words(model.formation)]
    notes += sample_notes("The curves", days, all_days, "days", "habits.max_learner_days")
    if not model.game:
        notes.append("The game equation is left out: it needs sessions with and without `played_game`.")
    for name, equation in model.equations().items():
        notes += term_notes(name, equation, equation.layout.left_out)
    return notes


def _evaluated(
    report: FitResult, model: UsageModel, validation: UsageModel, days: pl.DataFrame, cut: date, seed: int
) -> FitResult:
    """Score each day from `cut` on with curves fitted before it, and the learner's state of that morning."""
    days = days.with_columns(HAS_SESSION)

    def with_regression(base: UsageModel, rows: pl.DataFrame) -> UsageModel:
        rows = at_most(rows, BASELINE_DAYS, seed)
        return replace(base, regression=Regression.fit(rows, "has_session", base.session.layout))

    train = days.filter(pl.col("day") < cut)
    if train["has_session"].n_unique() < 2:
        return report
    scored = days.filter((pl.col("day") >= cut).any().over("learner"))
    is_held_out = (scored["day"] >= cut).to_numpy()
    labels = scored["has_session"].to_numpy()[is_held_out]

    def evaluate(candidate: Model) -> float:
        assert isinstance(candidate, UsageModel)
        return log_loss(labels, candidate.probabilities(scored)[is_held_out])

    validation_models = {OURS: validation, BASELINE: with_regression(validation, train)}
    probabilities = {name: each.probabilities(scored)[is_held_out] for name, each in validation_models.items()}
    metrics = {name: probability_metrics(labels, probabilities[name]) for name in validation_models}
    winner = min(validation_models, key=lambda name: metrics[name]["log_loss"])
    losses = {name: log_losses(labels, each) for name, each in probabilities.items()}
    held_out = scored.filter(is_held_out)
    return replace(
        report,
        model=model if winner == OURS else with_regression(model, days),
        candidates=[replace(report.candidate(OURS), metrics=metrics[OURS]), Candidate(BASELINE, metrics[BASELINE])],
        winner=winner,
        baseline=BASELINE,
        validation=Validation(validation_models[winner], evaluate),
        tables={**report.tables, "calibration": calibration_table(labels, probabilities[winner])},
        evidence=weigh_evidence(losses, winner, BASELINE, held_out["day"], held_out["learner"], labels),
    )
