"""The learners whose recent items are most alike."""

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.products import as_matrix, best_of_product, unit_rows

NEIGHBOURS = 40


class Neighbours:
    def __init__(self, recent: csr_array, others: np.ndarray) -> None:
        """`recent` is all learners by their items, and `others` are those who may be a neighbour."""
        self.others, self._recent, self._theirs = others, recent, unit_rows(recent[others], 2).T.tocsr()
        self._place = np.full(recent.shape[0], -1, np.int32)
        self._place[others] = np.arange(len(others))

    def __call__(self, learners: np.ndarray) -> csr_array:
        """Each learner's weights on `others`, which sum to 1."""
        oneself = as_matrix(self._place[learners, None], np.ones((len(learners), 1)), len(self.others))
        nearest, cosines = best_of_product(self._recent[learners], self._theirs, NEIGHBOURS, oneself)
        return unit_rows(as_matrix(nearest, cosines**2, len(self.others)))
