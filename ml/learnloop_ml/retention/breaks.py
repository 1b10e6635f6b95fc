"""Inference for Gaussian unknowns whose prior has noise of unknown size and a few steps at unknown places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, lu_factor, lu_solve
from scipy.special import logit, logsumexp

CHANCE = 0.02
"""Of a step at any one place, before the data."""
KEPT_SETS, MOST_BREAKS = 200, 16


@dataclass(frozen=True)
class Block:
    """The prior of a run of unknowns: one of `covariances`, plus a normal jump from some of `steps` onwards."""

    covariances: Sequence[np.ndarray]
    steps: range = range(0)
    jump_sd: float = 0.0


@dataclass(frozen=True)
class Evidence:
    """The log-likelihood of the unknowns u, as pull·u - u·precision·u / 2."""

    precision: np.ndarray
    pull: np.ndarray

    def after(self, covariance: np.ndarray, part: slice = slice(None)) -> "Evidence":
        """The evidence for further effects on `part`, once those with this prior covariance are integrated out."""
        factors = lu_factor(np.eye(len(covariance)) + self.precision @ covariance)
        return Evidence(lu_solve(factors, self.precision[:, part])[part], lu_solve(factors, self.pull)[part])

    def log_marginal(self, covariance: np.ndarray) -> float:
        factors = lu_factor(np.eye(len(covariance)) + self.precision @ covariance)
        fit = self.pull @ covariance @ lu_solve(factors, self.pull)
        return float(fit - np.log(np.abs(factors[0].diagonal())).sum()) / 2


@dataclass(frozen=True)
class Posterior:
    choices: list[int]
    """Which of its covariances each block has."""
    breaks: np.ndarray
    """The probability of a step at each unknown."""
    steps: np.ndarray
    """The part of the mean that the steps make."""
    mean: np.ndarray
    covariance: np.ndarray


def infer(blocks: Sequence[Block], evidence: Evidence, earlier: Posterior | None = None) -> Posterior:
    """Give each block its likeliest covariance under the `earlier` steps, and then weigh the steps afresh."""
    sizes = [len(block.covariances[0]) for block in blocks]
    starts = np.cumsum([0, *sizes])
    places = [start + step for block, start in zip(blocks, starts[:-1], strict=True) for step in block.steps]
    jumps = block_diag(*(block.jump_sd * np.tri(size) for block, size in zip(blocks, sizes, strict=True)))[:, places]
    choices = list(earlier.choices) if earlier else [0] * len(blocks)
    breaks = earlier.breaks.copy() if earlier else np.zeros(starts[-1])

    def noise() -> np.ndarray:
        return block_diag(*(block.covariances[choice] for block, choice in zip(blocks, choices, strict=True)))

    stepping = (jumps * breaks[places]) @ jumps.T
    for at, block in enumerate(blocks):
        part, others = slice(starts[at], starts[at + 1]), noise()
        others[part, part] = 0
        left = evidence.after(others + stepping, part)
        choices[at] = int(np.argmax([left.log_marginal(covariance) for covariance in block.covariances]))

    left = evidence.after(noise())
    breaks[places] = break_probabilities(jumps.T @ left.precision @ jumps, jumps.T @ left.pull, CHANCE)
    # Each step counts as a normal jump whose variance is scaled by its probability.
    stepping = (jumps * breaks[places]) @ jumps.T
    left = evidence.after(prior := noise() + stepping)
    return Posterior(choices, breaks, stepping @ left.pull, prior @ left.pull, prior - prior @ left.precision @ prior)


def break_probabilities(precision: np.ndarray, pull: np.ndarray, probability: float) -> np.ndarray:
    """The jumps j have log-likelihood pull·j - j·precision·j / 2. Each is standard normal with `chance`, or else 0.

    The likeliest sets of each size are extended by every further break, so the sum is exact for up to two breaks and
    leaves out only improbable sets beyond.
    """
    count = len(pull)
    precision = precision + np.eye(count)
    sets, scores = np.zeros((1, 0), dtype=int), np.zeros(1)
    seen = [(sets, scores)]
    # A sum of random keys names a set whatever its order.
    keys = np.random.default_rng(0).integers(2**58, size=count)
    for size in range(min(MOST_BREAKS, count)):
        rows = precision[sets]
        explained = np.linalg.solve(precision[sets[:, :, None], sets[:, None, :]], rows)
        parent, added = np.nonzero((sets[:, :, None] != np.arange(count)).all(axis=1))
        left_precision = np.maximum(precision.diagonal() - (rows * explained).sum(axis=1), 1)[parent, added]
        left_pull = (pull - (pull[sets][:, :, None] * explained).sum(axis=1))[parent, added]
        scores = scores[parent] + (left_pull**2 / left_precision - np.log(left_precision)) / 2 + logit(probability)
        sets = np.column_stack([sets[parent], added])
        _, distinct = np.unique(keys[sets].sum(axis=1), return_index=True)
        seen.append((sets[distinct], scores[distinct]))
        if size and logsumexp(seen[-1][1]) < logsumexp(seen[-2][1]) - 1.5:
            break
        best = distinct[np.argsort(-scores[distinct])[:KEPT_SETS]]
        sets, scores = sets[best], scores[best]
    total = logsumexp(np.concatenate([scores for _, scores in seen]))
    shares = [
        np.bincount(sets.ravel(), np.repeat(np.exp(scores - total), sets.shape[1]), count) for sets, scores in seen
    ]
    return np.minimum(np.sum(shares, axis=0), 1.0)
