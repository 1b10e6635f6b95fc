"""Scorers that read the catalogue, and so reach items that nobody has launched."""

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.products import NO_ITEM, as_matrix, row_numbers, scaled, unit_rows
from learnloop_ml.recommend.scorer import Links, Scorer, Traits

CONCENTRATION = 2.0
"""How many launches it takes for a learner's own choices in a folder to count as much as the population's."""
PLACES_AHEAD = 8


def folder_preference(history: History) -> Scorer:
    """A Dirichlet process at each folder, whose base measure is the population's choice of the items below it.

    A learner with n launches under a folder picks from the base with probability κ / (n + κ), and otherwise repeats
    one of those n choices, which leads into a subfolder or to the folder's own items. The score is the posterior
    predictive probability of the item, less the part drawn at the top of the forest, which is mere popularity.
    """
    in_folder, folders = history.catalogue.in_folder, history.catalogue.folders
    parent, depth = folders["parent"].to_numpy(), folders["depth"].to_numpy()

    def profiles(learners: np.ndarray) -> csr_array:
        counts = history.seen[learners] @ in_folder
        counts.sort_indices()
        rows, folder, below = row_numbers(counts), counts.indices, counts.data
        keys = rows.astype(np.int64) * len(parent) + folder
        above = np.searchsorted(keys, keys - folder + parent[folder])
        reached = below / (history.counts[learners][rows] + CONCENTRATION)
        for level in range(2, depth.max(initial=0) + 1):
            here = depth[folder] == level
            reached[here] = reached[above[here]] * below[here] / (below[above[here]] + CONCENTRATION)
        is_nested = depth[folder] > 1
        counts.data = reached - np.bincount(above[is_nested], reached[is_nested], len(reached))
        return counts

    return Traits(profiles, unit_rows(scaled(in_folder, rows=history.demand).T.tocsr()).T.tocsr())


def tf_idf(history: History) -> Scorer:
    """The cosine between an item's folders, kind and title, and those of the learner's recent items."""
    published = history.catalogue.published(history.day)
    holders = history.catalogue.terms.T @ published.astype(np.float32)
    vectors = unit_rows(scaled(history.catalogue.terms, columns=np.log((1 + published.sum()) / (1 + holders))), 2)
    return Traits(
        lambda learners: unit_rows(history.recent[learners] @ vectors, 2), scaled(vectors, rows=history.offered)
    )


def next_in_folder(history: History) -> Scorer:
    """The items that the catalogue lists just after the learner's latest ones."""
    folder = history.catalogue.items["folder"].rank("dense").fill_null(0).to_numpy()
    offered = np.flatnonzero(history.offered)
    places = np.searchsorted(offered, np.arange(len(folder)), side="right")[:, None] + np.arange(PLACES_AHEAD)
    ahead = np.r_[offered, np.full(PLACES_AHEAD, NO_ITEM)][places].astype(np.int32)
    ahead[(folder[ahead] != folder[:, None]) | (folder[:, None] == 0)] = NO_ITEM
    weights = np.broadcast_to(0.7 ** np.arange(PLACES_AHEAD), ahead.shape)
    return Links(history.latest.__getitem__, as_matrix(ahead, weights, len(folder)))
