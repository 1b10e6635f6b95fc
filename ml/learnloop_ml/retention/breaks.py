"""The posterior probability of each possible break, summed over sets of breaks."""

import numpy as np
from scipy.special import logit, logsumexp

KEPT_SETS, MOST_BREAKS = 200, 12


def break_probabilities(precision: np.ndarray, pull: np.ndarray, chance: float) -> np.ndarray:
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
        scores = scores[parent] + (left_pull**2 / left_precision - np.log(left_precision)) / 2 + logit(chance)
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
