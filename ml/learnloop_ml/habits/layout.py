"""An additive predictor without a design matrix: rows are bins, and sums over rows are weighted bin counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.linalg import block_diag

from learnloop_ml.core.compiling import kernel
from learnloop_ml.habits.posterior import BAND, Kernel, Posterior
from learnloop_ml.habits.terms import Axis, Term, choose_axes


@dataclass(frozen=True)
class Layout:
    axes: Sequence[Axis]
    left_out: Sequence[str]
    waves: np.ndarray
    """A row per bin of any axis, and a column per weight."""

    @classmethod
    def of(cls, rows: pl.DataFrame, inputs: Sequence[str]) -> Self:
        axes, left_out = choose_axes(rows, inputs)
        return cls(axes, left_out, block_diag(*(np.hstack([term.waves for term in axis.terms]) for axis in axes)))

    @property
    def size(self) -> int:
        return self.waves.shape[1]

    @property
    def kernels(self) -> list[Kernel]:
        return [term.kernel for _, term, _ in self.terms()]

    def terms(self) -> Iterator[tuple[Axis, Term, slice]]:
        """Each term with its axis and the place of its weights."""
        first = 0
        for axis in self.axes:
            for term in axis.terms:
                yield axis, term, slice(first, first := first + term.waves.shape[1])

    def bins(self, rows: pl.DataFrame) -> np.ndarray:
        bins, first = np.empty((len(rows), len(self.axes)), np.uint16), 0
        for column, axis in enumerate(self.axes):
            bins[:, column] = axis.bins(rows)
            bins[:, column] += first
            first += len(axis.grid) + 1
        return bins

    def predictor(self, bins: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        return row_sums(bins, self.waves @ parameters[: self.size])

    def gradient(self, bins: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        return _bin_sums(bins, residuals, np.zeros(len(self.waves))) @ self.waves

    def gram(self, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
        pairs = _pair_sums(bins, weights, np.zeros((len(self.waves),) * 2))
        return self.waves.T @ (pairs + np.triu(pairs, 1).T) @ self.waves

    def effect(self, name: str, rows: pl.DataFrame, parameters: np.ndarray) -> np.ndarray:
        """One term's part of the predictor, for one set of parameters or a column of them each. Zero if left out."""
        for axis, term, place in self.terms():
            if term.name == name:
                return (term.waves @ parameters[place])[axis.bins(rows)]
        return np.zeros((len(rows), *parameters.shape[1:]))

    def curves(self, posterior: Posterior) -> pl.DataFrame:
        """Every curve with its 90% band, pinned to zero at its first point."""
        numbers = dict.fromkeys(["x", "effect", "lower", "upper"], pl.Float64)
        curves = [pl.DataFrame(schema={"term": pl.String, **numbers, "label": pl.String})]
        for axis, term, place in self.terms():
            if term.is_curve:
                grid = axis.grid[: len(axis.grid) - axis.days_ahead]
                waves = term.waves[: len(grid)] - term.waves[0]
                effect = waves @ posterior.mean[place]
                reach = BAND * np.sqrt(np.maximum((waves @ posterior.covariance[place, place] * waves).sum(axis=1), 0))
                labels = grid.astype("datetime64[D]").astype(str) if axis.name == "day" else axis.levels
                bands = {"effect": effect, "lower": effect - reach, "upper": effect + reach}
                curves.append(pl.DataFrame({"term": term.name, "x": grid, "label": labels, **bands}))
        return pl.concat(curves, how="diagonal_relaxed")

    def scales(self, posterior: Posterior) -> dict[str, float]:
        """The learnt amplitudes, and the length scales as shares of each input's range."""
        scales = {}
        for (_, term, _), hyper in zip(self.terms(), posterior.hypers, strict=True):
            amplitude, length = term.kernel.values(hyper)
            if term.is_curve:
                scales[f"{term.name}_amplitude"] = amplitude
            if term.kernel.frequencies.any():
                scales[f"{term.name}_length"] = length
        return scales


@kernel()
def _row_sums(bins: np.ndarray, values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    for row in range(len(bins)):
        total = 0.0
        for axis in range(bins.shape[1]):
            total += values[bins[row, axis]]
        sums[row] = total
    return sums


def row_sums(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    return _row_sums(bins, values, np.empty(len(bins)))


@kernel()
def _bin_sums(bins: np.ndarray, values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    for row in range(len(bins)):
        for axis in range(bins.shape[1]):
            sums[bins[row, axis]] += values[row]
    return sums


@kernel()
def _pair_sums(bins: np.ndarray, values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    for row in range(len(bins)):
        for axis in range(bins.shape[1]):
            for other in range(axis, bins.shape[1]):
                sums[bins[row, axis], bins[row, other]] += values[row]
    return sums
