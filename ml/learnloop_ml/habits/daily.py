"""A daily equation: logit P(outcome) = Σ curves(inputs) + a drifting effect per learner."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from scipy.special import expit, logit

from learnloop_ml.core.errors import DidNotConverge, NotEnoughData
from learnloop_ml.core.threads import in_threads
from learnloop_ml.habits import random_effect
from learnloop_ml.habits.layout import Layout
from learnloop_ml.habits.posterior import BAND, Posterior, Summed, fit_posterior
from learnloop_ml.habits.random_effect import MOST_NODES, NEARLY_STEADY
from learnloop_ml.habits.rows import in_chunks, sample_learners
from learnloop_ml.habits.terms import COUNTS, SESSION_EFFECT

FEWEST_LEARNERS, FEWEST_OUTCOMES = 20, 30
LEARNERS_AT_ONCE, DAYS_AT_ONCE, WARM_UP_DAYS = 1000, 250_000, 25_000
HIGHEST_PERSISTENCE = 0.99999
"""Near enough to 1 for learners who never change. A forced drift would take some of the usage stock's effect."""

KernelInputs = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The arguments with which `smooth` and `follow` both begin."""


def spread_of(shape: np.ndarray) -> np.ndarray:
    return np.exp(shape)


def persistence_of(shape: np.ndarray) -> np.ndarray:
    return HIGHEST_PERSISTENCE * expit(2 + shape)


def nodes_for(parameters: np.ndarray) -> int:
    return random_effect.nodes_needed(float(spread_of(parameters[-2])), float(persistence_of(parameters[-1])))


class DailyLikelihood:
    """The last two parameters give the spread of the learner effect, and its correlation from one block to the next."""

    linear_sds, shape_sds = np.zeros(0), np.array([1.0, 1.5])

    def __init__(self, layout: Layout, days: pl.DataFrame, outcome: str, nodes: int = MOST_NODES) -> None:
        self.layout, self.kernels = layout, layout.kernels
        self.nodes, self._shares = random_effect.grid(nodes)
        self.bins, self.blocks = layout.bins(days), random_effect.Blocks.of(days)
        self.outcomes = days[outcome].cast(pl.UInt8).fill_null(random_effect.UNSEEN).to_numpy(writable=True)
        self._signs = np.where(self.outcomes == 0, 1, -1).astype(np.int8)
        self._moments, self._scored_at = np.empty((2, len(days))), np.zeros(0)

    def _arguments(self, parameters: np.ndarray, offsets: np.ndarray | float = 0) -> KernelInputs:
        odds_against = self.layout.predictor(self.bins, parameters)
        odds_against += offsets
        odds_against *= self._signs
        node_odds = np.exp(np.outer([1, -1, -1], spread_of(parameters[-2]) * self.nodes))
        np.exp(odds_against, out=odds_against)
        return odds_against, self.outcomes, node_odds, self.blocks.learners, self.blocks.rows, self.nodes, self._shares

    def score(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        spread, persistence = float(spread_of(parameters[-2])), float(persistence_of(parameters[-1]))
        probabilities, derivatives = random_effect.transition(self.nodes, persistence)
        work = np.empty((2, np.diff(self.blocks.learners).max(), len(self.nodes)))
        moves = np.zeros_like(probabilities)
        value, spread_gradient = random_effect.smooth(
            *self._arguments(parameters), probabilities, work, self._moments, moves
        )
        self._scored_at = parameters.copy()
        shape_gradient = [
            spread_gradient * spread,
            (moves * probabilities * derivatives).sum() * persistence * expit(-2 - parameters[-1]),
        ]
        return value, np.append(self.layout.gradient(self.bins, self._moments[0]), shape_gradient)

    def information(self, parameters: np.ndarray) -> np.ndarray:
        if not np.array_equal(self._scored_at, parameters):
            self.score(parameters)
        layout, variances = self.layout, self._moments[1]
        sizes = [sum(term.waves.shape[1] for term in axis.terms) for axis in layout.axes]
        columns = np.cumsum([0, *sizes]).astype(np.uint64)
        shapes = float(spread_of(parameters[-2])), float(persistence_of(parameters[-1]))
        information = layout.gram(self.bins, variances)
        for first in range(0, len(self.blocks.learners) - 1, LEARNERS_AT_ONCE):
            learners = self.blocks.learners[first : first + LEARNERS_AT_ONCE + 1]
            lost = np.zeros((learners[-1] - learners[0], layout.size))
            random_effect.whiten(self.bins, variances, layout.waves, columns, learners, self.blocks.rows, *shapes, lost)
            information -= lost.T @ lost
        return information

    def follow(self, parameters: np.ndarray, offsets: np.ndarray | float = 0) -> np.ndarray:
        """`offsets` are added to the rows' log-odds."""
        known = np.full((3, len(self.bins)), np.nan)
        probabilities, _ = random_effect.transition(self.nodes, float(persistence_of(parameters[-1])))
        work = np.empty((2, len(self.nodes)))
        random_effect.follow(*self._arguments(parameters, offsets), probabilities, work, known)
        return known


def _fit_from(likelihood_on: Callable[[int], Summed], start: np.ndarray, near: Posterior | None) -> Posterior:
    """Fit on as coarse a grid as `near`, the fit of a sample, allows. If the mode lies beyond that, take the finest."""
    if near is None:
        return fit_posterior(likelihood_on(MOST_NODES), start)
    nodes = nodes_for(near.mean + BAND * np.sqrt(np.diag(near.covariance)))
    if nodes < MOST_NODES:
        with suppress(DidNotConverge):
            posterior = fit_posterior(likelihood_on(nodes), near.mean, near.hypers)
            if nodes_for(posterior.mean) <= nodes:
                return posterior
    return fit_posterior(likelihood_on(MOST_NODES), near.mean, near.hypers)


@dataclass(frozen=True)
class DailyEquation:
    """Rows are days sorted by `learner` and `day`, with the outcome and the inputs."""

    outcome: str
    layout: Layout
    posterior: Posterior
    may_be_steady: bool = False
    """Learner effects that never drift fit about as well."""

    @classmethod
    def fit(cls, days: pl.DataFrame, outcome: str, inputs: Sequence[str] = tuple(COUNTS)) -> Self:
        days = days.drop_nulls(outcome)
        labels = int(days[outcome].sum())
        if days["learner"].n_unique() < FEWEST_LEARNERS or min(labels, len(days) - labels) < FEWEST_OUTCOMES:
            raise NotEnoughData(
                f"it needs {FEWEST_LEARNERS} learners with access, and {FEWEST_OUTCOMES} days after sign-up with "
                "activity and as many without"
            )
        layout = Layout.of(days, inputs)
        start = np.zeros(layout.size + 2)
        start[0] = logit(labels / len(days))
        near = None

        def likelihood(rows: pl.DataFrame, nodes: int = MOST_NODES) -> Summed:
            parts = in_chunks(rows, DAYS_AT_ONCE)
            return Summed(in_threads(lambda part: DailyLikelihood(layout, part, outcome, nodes), parts))

        # Most steps are taken on samples, which leaves the whole of the data only the last few.
        for size in (len(days) // 64, len(days) // 8):
            if size >= WARM_UP_DAYS:
                near = _fit_from(partial(likelihood, sample_learners(days, size, 0)), start, near)
        posterior = _fit_from(partial(likelihood, days), start, near)
        if persistence_of(posterior.mean[-1]) < NEARLY_STEADY:
            return cls(outcome, layout, posterior)
        # The band is made on a scale on which no drift lies infinitely far away, so that is tested apart.
        whole, steady = likelihood(days), np.append(posterior.mean[:-1], 20)
        return cls(outcome, layout, posterior, whole.score(posterior.mean)[0] - whole.score(steady)[0] < BAND**2 / 2)

    @property
    def spread(self) -> float:
        return float(spread_of(self.posterior.mean[-2]))

    @property
    def persistence(self) -> float:
        return float(persistence_of(self.posterior.mean[-1]))

    def parameters(self) -> dict[str, list[float]]:
        """Each estimate with the bounds of its 90% band."""
        persistence, lowest, highest = self.posterior.band(-1, persistence_of)
        return {
            "learner_sd": self.posterior.band(-2, spread_of),
            "learner_persistence_30d": [persistence, lowest, 1.0 if self.may_be_steady else highest],
        }

    def correlation_with(self, session: "DailyEquation") -> list[float] | None:
        """That of the two equations' learner effects, with its band. This one's is λ·session's + its own."""
        for _, term, place in self.layout.terms():
            if term.name == SESSION_EFFECT:
                shared = session.spread * np.array(self.posterior.band(place.start))
                return (shared / np.hypot(shared, self.spread)).tolist()
        return None

    def with_effect(self, days: pl.DataFrame) -> pl.DataFrame:
        """Add each learner's effect in this equation, as an input for another: its mean at the ends of their blocks.

        It is one number per learner. A running estimate wavers while the learner does not, and seems to matter less.
        """
        by_block = pl.col("mean").fill_nan(None).drop_nulls().last().over("learner", "block")
        followed = self.follow(days).with_columns(mean=by_block)
        return days.hstack(
            followed.select((self.spread * pl.mean("mean").over("learner")).fill_null(0).alias(SESSION_EFFECT))
        )

    def follow(self, days: pl.DataFrame) -> pl.DataFrame:
        """Each row's `chance` from earlier rows alone, and the learner effect once its own outcome is seen."""
        return pl.concat(in_threads(self._follow, in_chunks(days, DAYS_AT_ONCE)))

    def likelihood(self, days: pl.DataFrame) -> DailyLikelihood:
        return DailyLikelihood(self.layout, days, self.outcome, nodes_for(self.posterior.mean))

    def _follow(self, days: pl.DataFrame) -> pl.DataFrame:
        likelihood = self.likelihood(days)
        probability, mean, square = likelihood.follow(self.posterior.mean)
        return days.select("learner", "day", block=pl.col("lifetime") // random_effect.BLOCK_DAYS).with_columns(
            chance=np.where(likelihood.outcomes == 0, 1 - probability, probability).clip(0, 1),
            mean=mean.astype(np.float32),
            variance=(square - mean**2).astype(np.float32),
        )

    def effects_on(self, mornings: pl.DataFrame, followed: pl.DataFrame) -> pl.DataFrame:
        """Add the learner effect as known on each morning. `mornings` is sorted by `learner` and `day`."""
        kept = pl.lit(self.persistence).pow(pl.col("lifetime") // random_effect.BLOCK_DAYS - pl.col("block"))
        return mornings.join_asof(
            followed, on="day", by="learner", allow_exact_matches=False, check_sortedness=False
        ).select(
            *mornings.columns,
            learner_effect=(self.spread * kept * pl.col("mean")).fill_null(0),
            learner_effect_sd=self.spread * (1 - kept**2 * (1 - pl.col("variance").clip(0))).sqrt().fill_null(1),
        )
