"""Covariates as the matrices that the regressions read."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

MOST_LEVELS = 12
# A rarer level could not be estimated, and might single out a learner in the saved model.
FEWEST_ROWS = 30
KNOTS = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0)
SAMPLE_ROWS = 5_000


@dataclass(frozen=True)
class Encoding:
    """Learned from covariates alone, never from outcomes."""

    knots: dict[str, np.ndarray]
    """Of each number that varies: its quantiles."""
    levels: dict[str, list[str]]
    """Of each text: its commonest values."""
    gaps: list[str]
    """The numbers that are sometimes missing."""

    @classmethod
    def of(cls, covariates: pl.DataFrame) -> Self:
        sample = covariates.gather_every(len(covariates) // SAMPLE_ROWS + 1)
        knots, levels, gaps = {}, {}, []
        for column in sample:
            if column.dtype.is_numeric() or column.dtype == pl.Boolean:
                values = _numbers(column)
                known = values[np.isfinite(values)]
                if len(known) and np.ptp(known) > 0:
                    knots[column.name] = np.unique(np.quantile(known, KNOTS, method="nearest"))
                if 0 < len(known) < len(values):
                    gaps.append(column.name)
            else:
                counts = column.cast(pl.String).rename("level").drop_nulls().value_counts()
                common = counts.filter(pl.col("count").is_between(FEWEST_ROWS, len(sample) - 1))
                levels[column.name] = common.sort("count", "level", descending=True)["level"][:MOST_LEVELS].to_list()
        return cls(knots, levels, gaps)

    def encode(self, rows: pl.DataFrame) -> "Design":
        """A column that `rows` lacks counts as missing."""

        def column(name: str) -> pl.Series:
            return rows[name] if name in rows.columns else pl.repeat(None, len(rows), eager=True)

        numbers = {name: _numbers(column(name)) for name in {*self.knots, *self.gaps}}
        flags = [np.isnan(numbers[name]) for name in self.gaps]
        for name, levels in self.levels.items():
            text = column(name).cast(pl.String)
            flags += [text.eq_missing(level).to_numpy() for level in levels]
        # A ramp rises from 0 to 1 between two knots, so that sums of ramps are piecewise linear and never extrapolate.
        ramps = [
            np.nan_to_num(np.clip((numbers[name] - low) / (high - low), 0, 1))
            for name, knots in self.knots.items()
            for low, high in pairwise(knots)
        ]
        plain = [numbers[name] for name in self.knots]
        return Design(_matrix([*ramps, *flags], len(rows)), _matrix([*plain, *flags], len(rows)))


@dataclass(frozen=True)
class Design:
    """The same rows twice: as ramps for a linear model, and as plain numbers for trees."""

    ramps: np.ndarray
    plain: np.ndarray


def _numbers(column: pl.Series) -> np.ndarray:
    return column.cast(pl.Float32).to_numpy()


def _matrix(columns: list[np.ndarray], rows: int) -> np.ndarray:
    return np.array(columns, dtype=np.float32).reshape(len(columns), rows).T
