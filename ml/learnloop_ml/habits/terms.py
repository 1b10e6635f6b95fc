"""The terms of an equation: each input is put on a grid, and each curve is a sum of fixed waves on that grid.

The waves are those of the Hilbert-space approximation to a Gaussian process (Solin and Särkkä 2020). They do not depend
on the length scale, which only sets their prior variances.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop_ml.habits.posterior import Kernel

COUNTS = {
    "usage_stock": 20,
    "streak": 16,
    "recency": 20,
    "lifetime": 24,
    "days_since_contract": 10,
    "past_contracts": 8,
}
"""Inputs whose effect changes fastest near zero, with the number of waves that each gets on a log scale."""
BY_OCCASION = {
    "usage_stock_at_renewal": pl.when(kind="renewal").then("usage_stock"),
    "learner_effect_at_renewal": pl.when(kind="renewal").then("learner_effect"),
    "learner_effect_after_lapse": pl.when(kind="lapsed").then("learner_effect"),
}
"""What use adds on those occasions, beyond its usual curves. It weighs far more in a first purchase than in a renewal,
and with one curve for both, terms such as the past contracts would make up the difference."""
SESSION_EFFECT = "session_effect"
"""The session equation's learner effect, as an input of another. It acts linearly, as correlated normal effects do."""
DERIVED = {
    **BY_OCCASION,
    "intercept": pl.repeat(0, pl.len()),
    "season": (pl.col("day").dt.ordinal_day() - 1) // 7 * 7 + 1,
    "weekday": pl.col("day").dt.weekday(),
    # Having had no contract is a state of its own, not the start of the curve.
    "past_contracts": pl.when(pl.col("past_contracts") > 0).then("past_contracts"),
}
GRID_POINTS, MOST_LEVELS, FEWEST_LEARNERS, DAYS_AHEAD, SHORT_RUN_DAYS = 80, 12, 10, 28, 90


@dataclass(frozen=True)
class Term:
    name: str
    waves: np.ndarray
    """A row per bin of its axis."""
    kernel: Kernel
    is_curve: bool = True


@dataclass(frozen=True)
class Axis:
    """An input's bins: one per grid point or level, and a last one for what is unknown."""

    name: str
    grid: np.ndarray
    terms: Sequence[Term]
    levels: Sequence[str] | None = None
    days_ahead: int = 0
    """The bins at the end of the grid that only serve forecasts."""

    def bins(self, rows: pl.DataFrame) -> np.ndarray:
        values = _values(rows, self.name)
        if self.levels is not None:
            return values.cast(pl.Enum(self.levels), strict=False).to_physical().fill_null(len(self.grid)).to_numpy()
        edges = (self.grid[1:] + self.grid[:-1]) / 2
        if values.dtype.is_integer() and self.grid[-1] - self.grid[0] < len(values):
            # Looking up each whole number's bin is ten times as fast as searching for it.
            lowest, highest = int(np.floor(self.grid[0])), int(np.ceil(self.grid[-1]))
            table = np.append(np.searchsorted(edges, np.arange(lowest, highest + 1)), len(self.grid))
            return table[(values.cast(pl.Int64).clip(lowest, highest) - lowest).fill_null(-1).to_numpy()]
        numbers = values.cast(pl.Float64, strict=False).to_numpy()
        return np.where(np.isnan(numbers), len(self.grid), np.searchsorted(edges, numbers))


def choose_axes(rows: pl.DataFrame, inputs: Sequence[str]) -> tuple[list[Axis], list[str]]:
    """The axes that `rows` can identify, and the names of the terms that they cannot."""
    axes = [Axis("intercept", np.zeros(1), [Term("intercept", np.ones((2, 1)), Kernel(np.zeros(1), 3), False)])]
    axes += _calendar_axes(rows["day"].to_physical().unique().sort().to_numpy())
    for name in inputs:
        values = _values(rows, name)
        if axis := _numeric_axis(name, values) if values.dtype.is_numeric() else _level_axis(name, values, rows):
            axes.append(axis)
    kept = {term.name for axis in axes for term in axis.terms}
    return axes, [
        name for name in ["calendar_long", "calendar_short", "season", "weekday", *inputs] if name not in kept
    ]


def _values(rows: pl.DataFrame, name: str) -> pl.Series:
    values = rows.select(DERIVED.get(name, name)).to_series()
    if values.dtype == pl.Boolean:
        return values.cast(pl.String)
    return values.to_physical() if values.dtype.is_temporal() else values


def _with_unknown(waves: np.ndarray) -> np.ndarray:
    """What is unknown gets the curve's prior mean."""
    return np.vstack([waves, np.zeros(waves.shape[1])])


def _smooth_term(name: str, positions: np.ndarray, count: int, length: float = 0.5) -> Term:
    """Sines on three times the range, so that their zeros at either end lie far from the data."""
    frequencies = np.arange(1, count + 1) * np.pi / 3
    waves = np.sqrt(2) * np.sin(np.outer(1 + (positions - positions[0]) / np.ptp(positions), frequencies))
    return Term(name, _with_unknown(waves), Kernel(frequencies, usual_length=length))


def _level_term(name: str, count: int) -> Term:
    return Term(name, _with_unknown(np.sqrt(count) * np.eye(count)), Kernel(np.zeros(count), 0.2))


def _numeric_axis(name: str, values: pl.Series) -> Axis | None:
    known = values.cast(pl.Float64).filter(values.cast(pl.Float64).is_finite()).to_numpy()
    if not len(known):
        return None
    low, high = (known.min(), known.max()) if name in COUNTS else np.quantile(known, [0.002, 0.998], method="nearest")
    warp, unwarp = (np.log1p, np.expm1) if name in COUNTS else (np.asarray, np.asarray)
    grid = np.unique(
        unwarp(np.linspace(warp(low), warp(high), GRID_POINTS)).round(0 if values.dtype.is_integer() else 6)
    )
    terms = [_smooth_term(name, warp(grid), COUNTS.get(name, 10))] if len(grid) > 1 else []
    if terms and name == SESSION_EFFECT:
        terms = [Term(name, _with_unknown(grid[:, None]), Kernel(np.zeros(1)))]
    if values.null_count():
        terms.append(Term(f"no_{name}", np.eye(len(grid) + 1)[:, -1:], Kernel(np.zeros(1), 1), False))
    return Axis(name, grid, terms) if terms else None


def _level_axis(name: str, values: pl.Series, rows: pl.DataFrame) -> Axis | None:
    """The commonest levels. Rare ones share the bin of the unknown, so that none stands for a few learners."""
    counts = (
        rows.select("learner", level=values)
        .group_by("level")
        .agg(pl.col("learner").n_unique())
        .with_columns(pl.col("level").cast(pl.String))
        .sort("learner", "level", descending=[True, False])
    )
    levels = counts.drop_nulls().filter(pl.col("learner") >= FEWEST_LEARNERS)["level"].head(MOST_LEVELS).to_list()
    if not levels or len(counts) == 1:
        return None
    return Axis(name, np.arange(len(levels), dtype=float), [_level_term(name, len(levels))], levels)


def _calendar_axes(days: np.ndarray) -> Iterator[Axis]:
    span = int(days[-1] - days[0]) + 1
    if len(days) < 14:
        return
    ahead = np.arange(1, DAYS_AHEAD + 1)
    slow = 2 * span // SHORT_RUN_DAYS
    frequencies = np.arange(slow + 1, min(slow + 81, span)) * np.pi
    waves = np.sqrt(2) * np.cos(np.outer((np.arange(span) + 0.5) / span, frequencies))
    # After the last day, the short run dies away and the long run stays where it is.
    waves = np.vstack([waves, np.outer(np.exp(-ahead / 5), waves[-1])])
    terms = [Term("calendar_short", _with_unknown(waves), Kernel(frequencies, 0.1, 3 / span))]
    if span >= SHORT_RUN_DAYS / 2:
        positions = np.minimum(np.arange(span + DAYS_AHEAD), span - 1)
        terms.insert(0, _smooth_term("calendar_long", positions, min(3 * slow + 3, 36), min(0.5, 180 / span)))
    yield Axis("day", days[0] + np.arange(span + DAYS_AHEAD, dtype=float), terms, days_ahead=DAYS_AHEAD)
    yield Axis("weekday", np.arange(1.0, 8), [_level_term("weekday", 7)])
    # A season differs from the calendar only once it has come round again.
    if span >= 456:
        grid, frequencies = np.arange(1.0, 366, 7), 2 * np.pi * np.arange(1, 7)
        angles = np.outer(grid / 365.25, frequencies)
        waves = _with_unknown(np.sqrt(2) * np.hstack([np.sin(angles), np.cos(angles)]))
        yield Axis("season", grid, [Term("season", waves, Kernel(np.tile(frequencies, 2), 0.2, 0.15))])
