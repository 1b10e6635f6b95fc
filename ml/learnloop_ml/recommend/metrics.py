"""Scores of ranked lists against what learners went on to launch."""

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.products import NO_ITEM, values_at


def hits(lists: np.ndarray, wanted: csr_array) -> np.ndarray:
    """Whether each listed item is in its learner's row of `wanted`."""
    return values_at(wanted, lists) > 0


def list_metrics(lists: np.ndarray, wanted: csr_array, length: int) -> dict[str, np.ndarray]:
    """Each learner's scores for the first `length` places. Every learner wants something, and an empty place misses."""
    found, counts = hits(lists, wanted)[:, :length], np.diff(wanted.indptr)
    discounts = 1 / np.log2(np.arange(length) + 2)
    consumed = found.sum(axis=1)
    return {
        "ndcg": found @ discounts[: found.shape[1]] / discounts.cumsum()[np.minimum(counts, length) - 1],
        "precision": consumed / length,
        "recall": consumed / counts,
        "consumed": consumed,
    }


def coverage(lists: np.ndarray, offered: np.ndarray) -> float:
    """The share of the items on offer that is in somebody's list."""
    return len(np.unique(lists[lists != NO_ITEM])) / max(int(offered.sum()), 1)
