"""What other prices and a longer trial would bring. Nothing is said of a lever that has never been moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Tables
from learnloop_ml.habits.choice import ChoiceEquation, on_menu, read_occasions
from learnloop_ml.habits.posterior import BAND
from learnloop_ml.habits.rows import numbered_learners, sample_learners
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.habits.trial_lengths import longer_trials

MOST_OCCASIONS, DRAWS = 3000, 50
SCHEMA = {"scenario": pl.String, "plan": pl.String, "change": pl.Float64, "measure": pl.String} | dict.fromkeys(
    ["estimate", "error"], pl.Float64
)
BASES = {"price": "model, not experiment", "longer_trial": "trials side by side, not experiment"}
EXPERIMENT = "To find out, offer some learners another price at random, and list them in `assignments`."

Row = tuple[str, str | None, float, str, float, float]
"""As in SCHEMA. The estimate is the log of a ratio, and the error is its standard error."""


@dataclass(frozen=True)
class WhatIfs:
    table: pl.DataFrame
    notes: list[str]
    """What is withheld, and why."""


def what_ifs(
    choice: ChoiceEquation | None, tables: Tables, as_of: date, settings: HabitsSettings, seed: int = 0
) -> WhatIfs:
    """The scenarios of `settings` that the data can answer. Reads what `fit_choice` does, and `trial_summaries`."""
    rows: list[Row] = []
    notes = []
    levers = {
        "other prices": _prices(choice, tables, as_of, settings, seed),
        "longer trials": _trials(tables, settings),
    }
    for lever, scenarios in levers.items():
        try:
            rows += scenarios
        except NotEnoughData as reason:
            notes.append(f"Nothing is said of {lever}, as {reason}")
    estimate, reach = pl.col("estimate"), BAND * pl.col("error")
    table = pl.DataFrame(rows, SCHEMA, orient="row").select(
        pl.exclude("estimate", "error"),
        relative_change=estimate.exp() - 1,
        lower=(estimate - reach).exp() - 1,
        upper=(estimate + reach).exp() - 1,
        basis=pl.col("scenario").replace(BASES),
    )
    return WhatIfs(table, notes)


def _prices(
    choice: ChoiceEquation | None, tables: Tables, as_of: date, settings: HabitsSettings, seed: int
) -> Iterator[Row]:
    """Replay a sample of the last year's occasions at other prices."""
    if not settings.price_changes:
        return
    if not choice:
        raise NotEnoughData("there is no model of contract choice.")
    offers = tables["daily_offers"].collect()
    if offers["is_inferred"].any():
        raise NotEnoughData("there is no `offers` table, and what buyers paid also varies with who they are.")
    is_recent = pl.col("day") >= as_of - timedelta(365)
    decided = read_occasions(tables, numbered_learners(tables)).filter(pl.col("closes_on") <= as_of)
    levers = _moved_prices(choice, choice.menu.prices(decided, offers), settings.price_changes)
    sample = sample_learners(decided.filter(is_recent.any().over("learner")), MOST_OCCASIONS, seed)
    occasions, prices = on_menu(choice.menu, sample, offers)
    recent = occasions.select(is_recent).to_series().to_numpy()
    if not levers or not recent.any():
        raise NotEnoughData(f"prices have not varied by as much. {EXPERIMENT}")

    beliefs = choice.likelihood(occasions, prices).beliefs(choice.posterior.mean)[recent]
    occasions, prices = occasions.filter(recent), prices[recent]
    parameters = np.vstack([choice.posterior.mean, choice.posterior.draws(DRAWS, np.random.default_rng(seed))])

    def sales(prices: np.ndarray) -> np.ndarray:
        likelihood = choice.likelihood(occasions, prices)
        probabilities = np.array([likelihood.probabilities(each, beliefs) for each in parameters])
        return np.array([probabilities.sum(axis=(1, 2)), (probabilities * np.nan_to_num(prices)).sum(axis=(1, 2))])

    before = sales(prices)
    for plan, change in levers:
        is_changed = np.array([plan in (None, each) for each in choice.menu.plans])
        after = sales(prices * (1 + change * is_changed))
        for measure, old, new in zip(["purchases", "revenue"], before, after, strict=True):
            if old.min() > 0:
                estimate, *draws = np.log(new / old)
                yield "price", plan, change, measure, estimate, float(np.std(draws, ddof=1))


def _moved_prices(choice: ChoiceEquation, prices: np.ndarray, changes: list[float]) -> list[tuple[str | None, float]]:
    """The changes that lie within what has been seen: of all prices (None), or of one plan's against the rest."""
    if "price_level" in choice.left_out:
        return []
    logs = np.ma.log(np.ma.masked_invalid(prices) / np.ma.masked_less_equal(choice.menu.usual_prices, 0))
    moves: dict[str | None, np.ma.MaskedArray] = {None: logs.mean(axis=1)}
    if len(choice.menu.plans) > 1:
        for number, plan in enumerate(choice.menu.plans):
            moves[plan] = logs[:, number] - logs[:, np.arange(logs.shape[1]) != number].mean(axis=1)

    def spread(values: np.ndarray) -> float:
        return float(np.ptp(np.quantile(values, [0.02, 0.98]))) if len(values) else 0.0

    # A sale of 10% off also answers for a rise of 10%, and a tenth is allowed for rounded prices.
    return [
        (plan, change)
        for plan, moved in moves.items()
        for change in sorted(set(changes))
        if 0.9 * abs(np.log1p(change)) <= spread(moved.compressed())
    ]


def _trials(tables: Tables, settings: HabitsSettings) -> Iterator[Row]:
    if not settings.extra_trial_days or "trial_summaries" not in tables:
        return
    first_prices = tables["daily_offers"].group_by(first_plan="plan").agg(pl.col("price").median())
    trials = (
        tables["trial_summaries"]
        .drop_nulls("has_converted")
        .join(first_prices, "first_plan", "left", maintain_order="left")
        .with_columns(
            purchases=pl.col("has_converted").cast(pl.Int32),
            revenue=pl.when("has_converted").then("price").otherwise(0.0),
        )
        .collect()
    )
    for extra, measure, estimate, error in longer_trials(trials, settings.extra_trial_days) if len(trials) else ():
        yield "longer_trial", None, extra, measure, estimate, error
