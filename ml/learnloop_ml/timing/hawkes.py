"""Hawkes processes (Hawkes 1971; Ozaki 1979): each learner's own, or one kernel for all with shrunken base rates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import gammaln, softmax

from learnloop_ml.core.errors import DidNotConverge
from learnloop_ml.core.threads import in_threads
from learnloop_ml.timing import likelihood
from learnloop_ml.timing.histories import Histories

HIGHEST_BRANCHING = 0.999
HISTORIES_PER_TASK = 256
EVENTS_WORTH_THREADS = 50_000


@dataclass(frozen=True)
class Hawkes:
    """One process per history: the base rate μ, and a column per kernel of branching ratios n = α/β and decays β."""

    base_rate: np.ndarray
    branching: np.ndarray
    decays: np.ndarray
    unsettled: int = 0
    """How many of the fits were still gaining at the limit of rounds."""

    @classmethod
    def alike(cls, count: int, base_rate: ArrayLike, branching: ArrayLike, decays: ArrayLike) -> Self:
        """`count` processes with the same kernels."""
        ratios, rates = (np.tile(np.asarray(values, dtype=float), (count, 1)) for values in (branching, decays))
        return cls(np.full(count, base_rate, dtype=float), ratios, rates)

    @classmethod
    def fit(cls, histories: Histories, kernels: int = 1, highest_branching: float = HIGHEST_BRANCHING) -> Self:
        """Each history's own maximum-likelihood fit, with its fastest kernel first."""
        fit = cls.alike(len(histories), likelihood.LOWEST_RATE, np.zeros(kernels), np.ones(kernels))
        is_unsettled = np.zeros(len(histories), bool)
        columns = [fit.base_rate, fit.branching, fit.decays, is_unsettled]
        _run(likelihood.maximise, histories, [highest_branching], columns)
        order = np.argsort(-fit.decays, axis=1)
        branching, decays = (np.take_along_axis(values, order, 1) for values in (fit.branching, fit.decays))
        return cls(fit.base_rate, branching, decays, int(is_unsettled.sum()))

    def replaced(self, where: np.ndarray, others: Self) -> Self:
        copy = type(self)(self.base_rate.copy(), self.branching.copy(), self.decays.copy(), others.unsettled)
        copy.base_rate[where], copy.branching[where] = others.base_rate, others.branching
        copy.decays[where] = others.decays
        return copy

    def log_likelihood(self, histories: Histories) -> np.ndarray:
        return _evaluate(self, histories).log_likelihood

    def p_return(self, histories: Histories, days: float) -> np.ndarray:
        """The probability of an event within `days` of each history's end: 1 - exp(-μs - Σ nR(1 - exp(-βs)))."""
        return _evaluate(self, histories).p_return(days)


@dataclass(frozen=True)
class State:
    """Processes at the end of their histories."""

    process: Hawkes
    echoes: np.ndarray
    log_likelihood: np.ndarray
    evidence: np.ndarray

    def excitation(self, days: float) -> np.ndarray:
        """How many events the past ones will directly set off within `days`."""
        return (self.process.branching * self.echoes * -np.expm1(-self.process.decays * days)).sum(axis=1)

    def p_return(self, days: float) -> np.ndarray:
        return -np.expm1(-self.process.base_rate * days - self.excitation(days))


@dataclass(frozen=True)
class Pooled:
    """Kernels that all learners share, and a gamma distribution of their base rates. No kernels is a Poisson process.

    One base rate for all would turn the differences between learners into false excitation.
    """

    shape: float
    mean_base_rate: float
    branching: tuple[float, ...]
    decays: tuple[float, ...]

    @classmethod
    def fit(cls, histories: Histories, kernels: int = 1) -> "Pooled":
        """Maximise the marginal likelihood. A weak prior gives a finite answer for any histories, or for none."""
        usual = np.concatenate([[0, np.log(0.1)], np.full(kernels, -0.5), -2.0 * np.arange(kernels) - 0.5])
        scale = np.sqrt(histories.counts.sum() + 1)

        def unpack(values: np.ndarray) -> Pooled:
            shape, mean = np.exp(values[:2]).tolist()
            branching, decays = softmax(np.append(values[2 : 2 + kernels], 0)), np.exp(values[2 + kernels :])
            order = np.argsort(-decays)
            return cls(shape, mean, tuple(branching[order].tolist()), tuple(decays[order].tolist()))

        def loss(values: np.ndarray) -> float:
            return (np.sum((values - usual) ** 2) / 8 - unpack(values).marginal_log_likelihood(histories)) / scale

        fastest = np.log(likelihood.FASTEST_DAILY_DECAY if histories.is_daily else likelihood.FASTEST_DECAY)
        bounds = [(-7, 7), (-14, 5), *[(-12, 7)] * kernels, *[(-8, fastest)] * kernels]
        result = minimize(loss, usual, method="SLSQP", bounds=bounds, options={"eps": 1e-6, "ftol": 1e-3 / scale})
        if not result.success:
            raise DidNotConverge(f"the pooled Hawkes process: {result.message}")
        return unpack(result.x)

    def parameters(self) -> dict[str, float]:
        named = {"base_rate_shape": self.shape, "mean_base_rate": self.mean_base_rate}
        for number, (branching, decay) in enumerate(zip(self.branching, self.decays, strict=True), 1):
            named |= {f"branching_{number}": branching, f"decay_{number}": decay}
        return named

    def state(self, histories: Histories) -> State:
        """Each history with its base rate shrunk towards the population's."""
        process = Hawkes.alike(len(histories), self.mean_base_rate, self.branching, self.decays)
        return _evaluate(process, histories, self.shape, self.shape / self.mean_base_rate)

    def marginal_log_likelihood(self, histories: Histories) -> float:
        """Laplace's method with a gamma in place of the normal, which is exact where there is no excitation."""
        state = self.state(histories)
        scaled, evidence = state.process.base_rate * self.shape / self.mean_base_rate, state.evidence
        prior = self.shape * np.log(scaled) - scaled - gammaln(self.shape)
        return float(np.sum(state.log_likelihood + prior + gammaln(evidence) + evidence * (1 - np.log(evidence))))


def _evaluate(process: Hawkes, histories: Histories, prior_shape: float = 0, prior_rate: float = 0) -> State:
    echoes, event_terms, evidence = np.empty_like(process.decays), np.empty(len(histories)), np.zeros(len(histories))
    columns = [process.base_rate, process.branching, process.decays, echoes, event_terms, evidence]
    _run(likelihood.evaluate, histories, [prior_shape, prior_rate], columns)
    expected = process.base_rate * histories.ends + (process.branching * (histories.counts[:, None] - echoes)).sum(1)
    return State(process, echoes, event_terms - expected, evidence)


def _run(kernel: Callable[..., None], histories: Histories, constants: list[float], columns: list[np.ndarray]) -> None:
    """Call a compiled loop over histories, on all cores where that pays. Threads compile faster than `prange`."""
    if any(len(column) != len(histories) for column in columns):
        raise ValueError("there must be one process per history")

    def work(rows: slice) -> None:
        part = histories[rows]
        bounds = (part.starts, part.stops, part.ends)
        kernel(part.times, *bounds, part.is_daily, *map(float, constants), *(column[rows] for column in columns))

    if histories.counts.sum() < EVENTS_WORTH_THREADS:
        return work(slice(None))
    size = max(HISTORIES_PER_TASK, len(histories) // 64)
    in_threads(work, (slice(start, start + size) for start in range(0, len(histories), size)))
    return None
