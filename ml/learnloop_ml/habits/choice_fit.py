"""Fitting contract choice, and judging it on later occasions."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from learnloop_ml.core.errors import if_supported
from learnloop_ml.core.evidence import weigh_evidence
from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Tables, Validation
from learnloop_ml.core.metrics import SMALLEST_PROBABILITY
from learnloop_ml.core.samples import sample_notes
from learnloop_ml.core.threads import one_blas_thread, side_by_side
from learnloop_ml.habits.choice import ChoiceEquation, on_menu, read_occasions
from learnloop_ml.habits.outputs import curve_table, term_notes
from learnloop_ml.habits.rows import numbered_learners, sample_learners
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.habits.shares import count_shares

OURS, BASELINE = "gaussian_process", "earlier_shares"
IDLE_OCCASIONS, TRIAL_OCCASIONS = 1000, 50_000


def fit_choice(tables: Tables, as_of: date, settings: HabitsSettings, seed: int = 0) -> FitResult:
    """`tables` holds `choice_occasions`, `daily_offers`, `learners` and, to link usage to choice, `choice_states`."""
    offers = tables["daily_offers"].collect()
    decided = read_occasions(tables, numbered_learners(tables)).filter(
        pl.col("closes_on") <= as_of, pl.col("day") >= as_of - timedelta(settings.history_days)
    )
    informative = _thinned(decided)
    occasions = sample_learners(informative, settings.max_occasions, seed)
    cut = occasions["closes_on"].sort()[len(occasions) * 4 // 5] if len(occasions) else as_of
    evaluated = sample_learners(occasions, TRIAL_OCCASIONS, seed)
    train = evaluated.filter(pl.col("closes_on") <= cut)
    with one_blas_thread():
        equation, validation = side_by_side(
            lambda: ChoiceEquation.fit(occasions, offers), lambda: if_supported(ChoiceEquation.fit, train, offers)
        )
    assert equation
    report = FitResult(
        equation,
        metric="log_loss",
        higher_is_better=False,
        candidates=[Candidate(OURS, {}, equation.layout.scales(equation.posterior))],
        winner=OURS,
        baseline=None,
        parameters={"occasions": len(occasions), "held_out_after": str(cut)},
        tables={"curves": curve_table({"contract": equation})},
        notes=_notes(equation, occasions, offers)
        + sample_notes("Choice of plan", len(occasions), len(informative), "occasions", "habits.max_occasions"),
    )
    if not validation:
        return report
    evaluated = on_menu(validation.menu, evaluated, offers)[0]
    if (later := evaluated.filter(pl.col("closes_on") > cut)).is_empty():
        return report

    def losses_of(model: Model) -> np.ndarray:
        assert isinstance(model, ChoiceEquation)
        held_out = model.probabilities(evaluated, offers).filter(pl.col("closes_on") > cut)
        chosen = model.menu.numbers(held_out["chosen_plan"])
        probabilities = held_out["probabilities"].to_numpy()[np.arange(len(held_out)), chosen]
        # An older model may not know a plan, and then gave it no chance.
        probabilities = np.append(probabilities, np.zeros(len(later) - len(held_out)))
        return -np.log(probabilities.clip(SMALLEST_PROBABILITY))

    validation_models = {OURS: validation, BASELINE: replace(validation, shares=count_shares(validation.menu, train))}
    losses = {name: losses_of(model) for name, model in validation_models.items()}
    metrics = {name: {"log_loss": float(each.mean())} for name, each in losses.items()}
    has_bought = later["chosen_plan"].is_not_null()
    winner = min(validation_models, key=lambda name: metrics[name]["log_loss"])
    return replace(
        report,
        model=equation if winner == OURS else replace(equation, shares=count_shares(equation.menu, decided)),
        candidates=[replace(report.candidate(OURS), metrics=metrics[OURS]), Candidate(BASELINE, metrics[BASELINE])],
        winner=winner,
        baseline=BASELINE,
        validation=Validation(validation_models[winner], lambda model: float(losses_of(model).mean())),
        evidence=weigh_evidence(losses, winner, BASELINE, later["closes_on"], later["learner"], has_bought),
    )


def _thinned(occasions: pl.DataFrame) -> pl.DataFrame:
    """A few occasions are enough to show that nobody buys on those of some kind."""
    is_idle = pl.col("chosen_plan").is_null().all().over("kind")
    return occasions.filter(~is_idle | (pl.int_range(pl.len()) % (pl.len() // IDLE_OCCASIONS + 1) == 0).over("kind"))


def _notes(equation: ChoiceEquation, occasions: pl.DataFrame, offers: pl.DataFrame) -> list[str]:
    notes = term_notes("contract", equation, equation.left_out)
    if offers["is_inferred"].any():
        notes.append("There is no `offers` table, so plans and prices are inferred from earlier purchases.")
    if unexplained := len(occasions) - len(on_menu(equation.menu, occasions, offers)[0]):
        notes.append(
            f"{unexplained:,} occasions are left out, because the plan chosen was rare or not known to be on offer."
        )
    return notes
