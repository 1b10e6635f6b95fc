"""Each learner's drifting effect, summed out on a grid.

The effect is an AR(1) process over blocks of days. Taking its mode instead would leave differences between learners
unexplained, and the usage stock would be credited with them. The loops take their arrays from the caller, because
allocating inside numba doubles the time to compile.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from learnloop_ml.core.compiling import kernel

BLOCK_DAYS = 30
UNSEEN = 2
"""In place of an outcome of 0 or 1. `follow` gives the chance of a 1 there, and learns nothing."""
REACH = 4.2
"""The grid's ends, in standard deviations of the effect."""
MOST_NODES = 128
"""With 80, a steady learner's posterior falls between nodes, and the band of the spread comes out too narrow."""
NEARLY_STEADY = 0.98

# Not full fastmath: a product may overflow, and must then give a likelihood of zero. Inlining makes fresh and
# cached code round alike.
vectorised = kernel(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy", inline="always")


@dataclass(frozen=True)
class Blocks:
    """Learner i has the blocks from `learners[i]`, and block b the rows from `rows[b]`. A block may have none."""

    learners: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, days: pl.DataFrame) -> Self:
        is_first = days.select(pl.col("learner").ne_missing(pl.col("learner").shift())).to_series().to_numpy()
        steps = np.diff(days["lifetime"].to_numpy() // BLOCK_DAYS, prepend=0)
        block = np.where(is_first, 1, steps).cumsum() - 1
        count = block[-1] + 1 if len(block) else 0
        return cls(np.append(block[is_first], count), np.searchsorted(block, np.arange(count + 1)))


def nodes_needed(spread: float, persistence: float) -> int:
    """Enough for nodes 1.5 standard deviations apart in the narrowest posterior, whose sum is then off by 0.03%.

    A block's effect is pinned down by its two neighbours and its own days, so a drifting effect needs few nodes.
    """
    if persistence >= NEARLY_STEADY:
        return MOST_NODES
    precision = 2 / (1 - persistence**2) + BLOCK_DAYS * spread**2 / 4
    nodes = 2 * REACH * np.sqrt(precision) / 1.5
    # The compiled loops take 16 nodes at a time.
    return int(np.clip(16 * np.ceil(nodes / 16), 32, MOST_NODES))


def grid(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes, and the share of a standard normal at each. As the middles of cells, they end alike on any grid."""
    nodes = np.linspace(-REACH, REACH, 2 * size + 1)[1::2].copy()
    density = np.exp(-(nodes**2) / 2)
    return nodes, density / density.sum()


def transition(nodes: np.ndarray, persistence: float) -> tuple[np.ndarray, np.ndarray]:
    """The chance of moving from each node to each other, and the slope of its logarithm in the persistence."""
    variance, jump = 1 - persistence**2, nodes - persistence * nodes[:, None]
    energy = jump**2 / (2 * variance)
    # The floor keeps every node within reach, and keeps products clear of slow subnormal numbers.
    above_least = energy - energy.min(axis=1, keepdims=True)
    probabilities = np.exp(-np.minimum(above_least, 80))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    derivatives = (jump * nodes[:, None] - 2 * persistence * energy) / variance
    return probabilities, (derivatives - (probabilities * derivatives).sum(axis=1, keepdims=True)) * (above_least < 80)


@vectorised
def _move(state: np.ndarray, probabilities: np.ndarray, moved: np.ndarray) -> None:
    for node in range(len(state)):
        moved[node] = 0.0
    for source in range(len(state)):
        share = state[source]
        if share > 1e-18:
            for node in range(len(state)):
                moved[node] += share * probabilities[source, node]


@vectorised
def smooth(
    odds_against: np.ndarray,
    outcomes: np.ndarray,
    node_odds: np.ndarray,
    learners: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    shares: np.ndarray,
    probabilities: np.ndarray,
    work: np.ndarray,
    moments: np.ndarray,
    moves: np.ndarray,
) -> tuple[float, float]:
    """Forward and backward passes. Returns the log likelihood and its slope in the spread.

    A row's chance of its outcome at a node is 1 / (1 + odds_against[row] * node_odds[outcome, node]). Fills `moments`
    with each row's expected residual and variance, and `moves` with the expected moves over their chances.
    """
    size, log_likelihood, spread_gradient = len(nodes), 0.0, 0.0
    for learner in range(len(learners) - 1):
        first, count = learners[learner], learners[learner + 1] - learners[learner]
        for block in range(count):
            state, evidence = work[0, block], work[1, block]
            if block:
                _move(work[0, block - 1], probabilities, state)
            for node in range(size):
                evidence[node] = 1.0
                if not block:
                    state[node] = shares[node]
            for row in range(rows[first + block], rows[first + block + 1]):
                odds, factors = odds_against[row], node_odds[outcomes[row]]
                for node in range(size):
                    evidence[node] *= 1 + odds * factors[node]
            total = 0.0
            for node in range(size):
                evidence[node] = 1 / evidence[node]
                total += state[node] * evidence[node]
            log_likelihood += np.log(total)
            total = 1 / total
            for node in range(size):
                evidence[node] *= total
                state[node] *= evidence[node]

        for block in range(count - 1, -1, -1):
            state, evidence = work[0, block], work[1, block]
            if block < count - 1:
                later = work[1, block + 1]
                for source in range(size):
                    share, total = state[source], 0.0
                    if share > 1e-18:
                        for node in range(size):
                            total += probabilities[source, node] * later[node]
                            moves[source, node] += share * later[node]
                    state[source] *= total
                    evidence[source] *= total
            for row in range(rows[first + block], rows[first + block + 1]):
                odds, factors = odds_against[row], node_odds[outcomes[row]]
                miss, variance, leaning = 0.0, 0.0, 0.0
                for node in range(size):
                    hit = 1 / (1 + odds * factors[node])
                    missed = state[node] * (1 - hit)
                    miss += missed
                    variance += missed * hit
                    leaning += missed * nodes[node]
                sign = 2.0 * outcomes[row] - 1
                moments[0, row], moments[1, row] = sign * miss, variance
                spread_gradient += sign * leaning
    return log_likelihood, spread_gradient


@vectorised
def follow(
    odds_against: np.ndarray,
    outcomes: np.ndarray,
    node_odds: np.ndarray,
    learners: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    shares: np.ndarray,
    probabilities: np.ndarray,
    work: np.ndarray,
    known: np.ndarray,
) -> None:
    """The forward pass alone. Fills `known` with the chance of each row's outcome given earlier rows, and the first two
    moments of the standardised effect once the outcome is seen."""
    size = len(nodes)
    for learner in range(len(learners) - 1):
        for block in range(learners[learner], learners[learner + 1]):
            state = work[block % 2]
            if block > learners[learner]:
                _move(work[1 - block % 2], probabilities, state)
            else:
                for node in range(size):
                    state[node] = shares[node]
            scale = 1.0
            for row in range(rows[block], rows[block + 1]):
                odds, factors = odds_against[row], node_odds[outcomes[row]]
                total, mean, square = 0.0, 0.0, 0.0
                if outcomes[row] == UNSEEN:
                    for node in range(size):
                        total += state[node] / (1 + odds * factors[node])
                    known[0, row] = total * scale
                    continue
                for node in range(size):
                    share = state[node] * scale / (1 + odds * factors[node])
                    state[node] = share
                    total += share
                    mean += share * nodes[node]
                    square += share * nodes[node] * nodes[node]
                scale = 1 / total
                known[0, row], known[1, row], known[2, row] = total, mean * scale, square * scale
            for node in range(size):
                state[node] *= scale


@vectorised
def whiten(
    bins: np.ndarray,
    variances: np.ndarray,
    waves: np.ndarray,
    columns: np.ndarray,
    learners: np.ndarray,
    rows: np.ndarray,
    spread: float,
    persistence: float,
    whitened: np.ndarray,
) -> None:
    """Fill a row per block, such that whitenedᵀ·whitened is the information lost to not knowing the learner effects.

    That is a Schur complement, through the Cholesky factor of each learner's tridiagonal precision.
    """
    precision = 1 / (spread * spread * (1 - persistence * persistence))
    for learner in range(len(learners) - 1):
        root = 1.0
        for block in range(learners[learner], learners[learner + 1]):
            target = whitened[block - learners[0]]
            has_earlier, has_later = block > learners[learner], block + 1 < learners[learner + 1]
            pivot = precision * (1 + persistence * persistence * (1.0 * has_earlier + 1.0 * has_later - 1))
            for row in range(rows[block], rows[block + 1]):
                weight = variances[row]
                pivot += weight
                for axis in range(bins.shape[1]):
                    source = waves[bins[row, axis]]
                    for column in range(columns[axis], columns[axis + 1]):
                        target[column] += weight * source[column]
            link = -persistence * precision / root * has_earlier
            root = np.sqrt(pivot - link * link)
            earlier = whitened[block - learners[0] - has_earlier]
            for column in range(len(target)):
                target[column] = (target[column] - link * earlier[column]) / root
