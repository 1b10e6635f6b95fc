"""LightGBM's trees as arrays, for scoring millions of rows.

LightGBM walks each row down each tree, and the processor mispredicts every other branch. Passing a block of rows
through every split in turn does more comparisons, but many at once, and takes a tenth of the time.
"""

from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np

from learnloop_ml.core.compiling import kernel

ROWS_AT_ONCE = 1024
SPLIT = np.dtype(
    [("node", "i4"), ("feature", "i4"), ("threshold", "f4"), ("left", "i4"), ("right", "i4"), ("if_empty", "i4")]
)


@dataclass(frozen=True)
class Forest:
    """For numeric features in single precision. Nodes are numbered through all trees, parents first."""

    features: list[str]
    splits: np.ndarray
    values: np.ndarray
    """Each node's value, which counts only at a leaf."""
    roots: np.ndarray
    first_splits: np.ndarray
    """Tree t has the splits from `first_splits[t]` up to `first_splits[t + 1]`."""

    @classmethod
    def of(cls, booster: lightgbm.Booster) -> Self:
        splits: list[tuple] = []
        values: list[float] = []
        roots, first_splits = [], [0]
        for tree in booster.dump_model()["tree_info"]:
            roots.append(len(values))
            nodes = [tree["tree_structure"]]
            for node in nodes:
                if "leaf_value" not in node:
                    splits.append(_split(node, number=len(values), left=roots[-1] + len(nodes)))
                    nodes += [node["left_child"], node["right_child"]]
                values.append(node.get("leaf_value", 0.0))
            first_splits.append(len(splits))
        arrays = np.array(splits, SPLIT), np.array(values), np.array(roots, np.int32), np.array(first_splits)
        return cls(booster.feature_name(), *arrays)

    def raw_scores(self, rows: np.ndarray) -> np.ndarray:
        """The sum of the trees' leaves, for a matrix with a column for each of `features`."""
        columns, scores = np.ascontiguousarray(rows.T, np.float32), np.zeros(len(rows))
        at = np.empty(ROWS_AT_ONCE, np.int32)
        _add_leaves(columns, self.splits, self.values, self.roots, self.first_splits, at, scores)
        return scores


def _split(node: dict[str, Any], number: int, left: int) -> tuple:
    # JSON has no infinity, which is the threshold that parts the empty values from all others.
    exact = np.float64(np.inf if node["threshold"] >= 1e300 else node["threshold"])
    # The largest single that is not above the threshold divides singles just as the threshold does.
    threshold = np.float32(exact)
    if threshold > exact:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    # Where training saw no empty value, LightGBM takes one for zero.
    empty_goes_left = node["default_left"] if node["missing_type"] == "NaN" else exact >= 0
    return number, node["split_feature"], threshold, left, left + 1, left if empty_goes_left else left + 1


@kernel()
def _add_leaves(
    columns: np.ndarray,
    splits: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    first_splits: np.ndarray,
    at: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`at` holds the node that each row of the block has reached."""
    for first in range(0, len(scores), len(at)):
        block = scores[first : first + len(at)]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for split in splits[first_splits[tree] : first_splits[tree + 1]]:
                node, threshold, left, right = split["node"], split["threshold"], split["left"], split["right"]
                column, if_empty = columns[split["feature"]][first : first + len(block)], split["if_empty"]
                for row in range(len(column)):
                    child = left if column[row] <= threshold else if_empty
                    child = right if column[row] > threshold else child
                    at[row] = child if at[row] == node else at[row]
            for row in range(len(block)):
                block[row] += values[at[row]]
