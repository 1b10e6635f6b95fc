"""A learner's preferred slots of the week: a multinomial with a Dirichlet prior and exponential forgetting."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

NEVER = 1e9
"""As a strength, it lets no evidence through; as a memory, it forgets nothing."""
HEAVY_USE_DAMPING = 0.3
"""In the population, a learner with W visits counts as W to the power of 1 minus this."""


@dataclass(frozen=True)
class Smoothing:
    """Strengths are in visits. The defaults are where a fit starts, and what it is drawn towards."""

    strength: float = 100
    """κ: the weight of the prior against the learner's visits in the very same slot."""
    memory_days: float = 365
    """γ: a visit of this age counts 1/e."""
    hour_strength: float = 4
    """The weight of the population's hours against the learner's own, taken over all weekdays."""
    weekday_strength: float = 50
    """The weight of the population's weekdays against the learner's own, taken over all hours."""
    blur_hours: float = 1.5
    """How far a learner's visit speaks for the hours around it."""
    population_memory_days: float = 365
    population_blur_hours: float = 0.7
    population_strength: float = 2000
    """The weight of "all weekdays share their hours" against the population's visits in each slot."""
    even_weeks: float = 2
    """Weeks of evenly used weekdays added to the population's, whose visits on one day rise and fall together."""


@dataclass(frozen=True)
class Visits:
    """Visits before some day. `learner` numbers the learners from 0, and Monday is weekday 0."""

    learners: int
    learner: np.ndarray
    age_days: np.ndarray
    weekday: np.ndarray
    hour: np.ndarray
    weight: np.ndarray

    @classmethod
    def before(cls, day: date, visits: pl.DataFrame, learners: pl.DataFrame) -> Self:
        """`visits` comes from `timed_visits`. Only those of `learners` are kept, numbered in that order."""
        numbered = learners.select("learner_id").with_row_index("learner")
        past = visits.filter(pl.col("day") < day).join(numbered, on="learner_id", maintain_order="left")
        whole = past.select("learner", "weekday", "hour", age_days=(day - pl.col("day")).dt.total_days()).cast(pl.Int64)
        return cls(len(learners), weight=past["weight"].to_numpy(), **{each.name: each.to_numpy() for each in whole})


@dataclass(frozen=True)
class Crowd:
    """The population's visits, with a row for each weekday in local time and age in days."""

    age_days: np.ndarray
    weekday: np.ndarray
    by_hour: np.ndarray

    @classmethod
    def of(cls, visits: Visits) -> Self:
        rows, row = np.unique((visits.age_days - visits.age_days.min()) * 7 + visits.weekday, return_inverse=True)
        weight = visits.weight * np.bincount(visits.learner, visits.weight)[visits.learner] ** -HEAVY_USE_DAMPING
        return cls(rows // 7, rows % 7, np.bincount(row * 24 + visits.hour, weight, len(rows) * 24).reshape(-1, 24))

    def shares(self, smoothing: Smoothing, slots: int) -> np.ndarray:
        """The population's distribution over weekdays (rows) and slots of the day."""
        kept = np.exp(-self.age_days / smoothing.population_memory_days)
        counts = (np.eye(7)[self.weekday].T * kept) @ self.by_hour @ _blur(smoothing.population_blur_hours, slots)
        within_day = _normalised(counts + smoothing.population_strength / 7 * _normalised(counts.sum(axis=0) + 1), 1)
        weeks = kept[np.diff(self.age_days, prepend=-1) > 0].sum() / 7
        return _normalised(weeks * _normalised(counts.sum(axis=1) + 1) + smoothing.even_weeks / 7)[:, None] * within_day


def timed_visits(visits: pl.LazyFrame) -> pl.LazyFrame:
    """Visits with a clock time, in the learner's own zone. Those of one day are not independent, so they count less."""
    local = pl.col("local_started_at")
    return visits.filter(local.is_not_null()).select(
        "learner_id",
        "day",
        local_day=local.dt.date(),
        weekday=local.dt.weekday() - 1,
        hour=local.dt.hour(),
        weight=1 / pl.len().over("learner_id", local.dt.date()).sqrt(),
    )


def slot_probabilities(visits: Visits, population: np.ndarray, smoothing: Smoothing) -> np.ndarray:
    """A row per learner: p(slot) = (κ·prior + Σ wᵢ[slotᵢ = slot]) / (κ + Σ wᵢ), with wᵢ ∝ exp(-age/γ).

    The prior is the population, tilted towards the hours and the weekdays that the learner has used.
    """
    slots, weight = population.shape[1], visits.weight * np.exp(-visits.age_days / smoothing.memory_days)

    def counts(cell: np.ndarray, cells: int) -> np.ndarray:
        return np.bincount(visits.learner * cells + cell, weight, visits.learners * cells).reshape(-1, cells)

    hours = smoothing.hour_strength + counts(visits.hour, 24) @ _blur(smoothing.blur_hours, slots) / population.sum(0)
    weekdays = smoothing.weekday_strength + counts(visits.weekday, 7) / population.sum(1)
    prior = _normalised((population * hours[:, None, :] * weekdays[:, :, None]).reshape(-1, 7 * slots), 1)
    own = counts(visits.weekday * slots + visits.hour * slots // 24, 7 * slots)
    return _normalised(smoothing.strength * prior + own, 1)


def _blur(hours: float, slots: int) -> np.ndarray:
    """For each hour, its shares in the slots of the day."""
    apart = np.abs(np.arange(24)[:, None] - np.arange(24))
    return _normalised(np.exp(-np.minimum(apart, 24 - apart) / hours), 1).reshape(24, slots, -1).sum(axis=2)


def _normalised(values: np.ndarray, axis: int = 0) -> np.ndarray:
    return values / values.sum(axis=axis, keepdims=True)
