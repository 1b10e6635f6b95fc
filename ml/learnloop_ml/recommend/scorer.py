"""What every scorer is: a profile of each learner, times a matrix of weights."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.products import WHOLE_ROW, dots_at, product_at, row_numbers

Profiles = Callable[[np.ndarray], csr_array]


class Scorer(Protocol):
    """Gives scores and nothing else. `Ensemble` leaves out what was seen."""

    profiles: Profiles
    """Some learners by their traits, such as items, folders or latent factors."""
    leads: csr_array
    """Traits by the items on offer, where a search for high scores looks."""
    depth: int
    """How far along a row of `leads` that search has to read."""

    def score(self, profiles: csr_array, items: np.ndarray) -> np.ndarray:
        """The exact score of each item in each learner's row of `items`."""


class Links:
    """Each trait points to a few items."""

    def __init__(self, profiles: Profiles, links: csr_array) -> None:
        self.profiles, self.leads, self.depth = profiles, links, WHOLE_ROW

    def score(self, profiles: csr_array, items: np.ndarray) -> np.ndarray:
        return product_at(profiles, self.leads, items)


class Traits:
    """Each item has a few traits, and a trait may cover the whole catalogue, so a search reads only its best items."""

    def __init__(self, profiles: Profiles, item_traits: csr_array, leads: csr_array | None = None) -> None:
        self.profiles, self._item_traits = profiles, item_traits
        self.leads, self.depth = (_best_first(item_traits.T.tocsr()), 30) if leads is None else (leads, WHOLE_ROW)

    def score(self, profiles: csr_array, items: np.ndarray) -> np.ndarray:
        return dots_at(profiles, self._item_traits, items)


def _best_first(matrix: csr_array) -> csr_array:
    order = np.lexsort((-matrix.data, row_numbers(matrix)))
    return csr_array((matrix.data[order], matrix.indices[order], matrix.indptr), shape=matrix.shape)
