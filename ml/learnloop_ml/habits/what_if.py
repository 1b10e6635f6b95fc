"""What the fitted equations imply for other prices and a longer trial. None of it is an experiment."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.habits import random_effect
from learnloop_ml.habits.choice import ChoiceEquation, on_menu, read_occasions
from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.posterior import BAND
from learnloop_ml.habits.rows import numbered_learners, sample_learners
from learnloop_ml.habits.settings import HabitsSettings

MOST_OCCASIONS, DRAWS = 3000, 20
SCHEMA = {"scenario": pl.String, "plan": pl.String, "change": pl.Float64, "measure": pl.String} | dict.fromkeys(
    ["relative_change", "lower", "upper"], pl.Float64
)


def what_ifs(
    choice: ChoiceEquation,
    session: DailyEquation | None,
    tables: Tables,
    as_of: date,
    settings: HabitsSettings,
    half_life_days: float = 14,
    seed: int = 0,
) -> pl.DataFrame:
    """Replay the last year's occasions under each scenario. `session` is the equation behind `choice_states`."""
    rng, offers = np.random.default_rng(seed), tables["daily_offers"].collect()
    decided = read_occasions(tables, numbered_learners(tables)).filter(pl.col("closes_on") <= as_of)
    is_recent = pl.col("day") >= as_of - timedelta(365)
    parameters = np.vstack([choice.posterior.mean, choice.posterior.draws(DRAWS, rng)])

    def replayed(occasions: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, np.ndarray, np.ndarray]]:
        """The recent ones of a sample with their prices and beliefs about tastes, if there are any."""
        occasions = sample_learners(occasions.filter(is_recent.any().over("learner")), MOST_OCCASIONS, seed)
        occasions, prices = on_menu(choice.menu, occasions, offers)
        if (recent := occasions.select(is_recent).to_series().to_numpy()).any():
            beliefs = choice.likelihood(occasions, prices).beliefs(choice.posterior.mean)
            yield occasions.filter(recent), prices[recent], beliefs[recent]

    def sales(occasions: pl.DataFrame, prices: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
        likelihood = choice.likelihood(occasions, prices)
        probabilities = np.array([likelihood.probabilities(each, beliefs) for each in parameters])
        return np.array([probabilities.sum(axis=(1, 2)), (probabilities * np.nan_to_num(prices)).sum(axis=(1, 2))])

    def compared(
        scenario: str, plan: str | None, change: float, before: np.ndarray, after: np.ndarray
    ) -> Iterator[tuple]:
        for measure, old, new in zip(["purchases", "revenue"], before, after, strict=True):
            if old.min() > 0:
                estimate, *draws = np.log(new / old)
                yield scenario, plan, change, measure, *np.expm1(estimate + BAND * np.std(draws) * np.array([0, -1, 1]))

    rows: list[tuple] = []
    for occasions, prices, beliefs in replayed(decided) if "price" not in choice.left_out else ():
        before = sales(occasions, prices, beliefs)
        for plan in [None, *choice.menu.plans]:
            is_changed = np.array([plan in (None, each) for each in choice.menu.plans])
            for change in sorted(set(settings.price_changes)):
                after = sales(occasions, prices * (1 + change * is_changed), beliefs)
                rows += compared("price", plan, change, before, after)
    if session and "choice_states" in tables:
        for occasions, prices, beliefs in replayed(decided.filter(kind="trial_end")):
            before = sales(occasions, prices, beliefs)
            for days, states in longer_trials(session, occasions, settings.extra_trial_days, half_life_days, rng):
                rows += compared("longer_trial", None, days, before, sales(states, prices, beliefs))
    return pl.DataFrame(rows, SCHEMA, orient="row").with_columns(basis=pl.lit("model, not experiment"))


def longer_trials(
    session: DailyEquation, ends: pl.DataFrame, extras: Sequence[int], half_life_days: float, rng: np.random.Generator
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Let each trial run on from its real end, and give the occasions with the usage that it then leaves.

    Lifetime, calendar and prices stay as they were in the choice, so the trial's length acts through usage alone.
    """
    nodes, kept = session.spread * random_effect.NODES, 0.5 ** (1 / half_life_days)
    mean, sd = ends["learner_effect"].to_numpy(), ends["learner_effect_sd"].to_numpy().clip(nodes[1] - nodes[0])
    effect, beliefs = rng.normal(mean, sd), np.exp(-(((nodes - mean[:, None]) / sd[:, None]) ** 2) / 2)
    states = ends.with_columns(contract_state=pl.lit("trial"))
    for day in range(max(extras, default=0)):
        today = states.with_columns(pl.col("day") + timedelta(day), pl.col("lifetime") + day)
        log_odds = session.layout.predictor(session.layout.bins(today), session.posterior.mean)
        came = rng.random(len(ends)) < expit(log_odds + effect)
        beliefs *= expit(np.where(came, 1, -1)[:, None] * (log_odds[:, None] + nodes))
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        has_come = pl.lit(pl.Series(came))
        streak = pl.when(pl.col("recency") == 1).then(pl.col("streak") + 1).otherwise(1)
        states = states.with_columns(
            usage_stock=pl.col("usage_stock") * kept + has_come,
            streak=pl.when(has_come).then(streak).otherwise("streak"),
            recency=pl.when(has_come).then(1).otherwise(pl.col("recency") + 1),
            learner_effect=beliefs @ nodes,
        )
        if day + 1 in extras:
            yield day + 1, states
