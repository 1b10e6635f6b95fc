"""Collaborative scorers that learn from which items share learners."""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.linalg import inv
from scipy.sparse import csr_array, csr_matrix, eye_array

from learnloop_ml.core.threads import one_blas_thread
from learnloop_ml.recommend.history import History, decay
from learnloop_ml.recommend.products import as_matrix, best_of_product, scaled
from learnloop_ml.recommend.scorer import Links, Scorer, Traits

LINKS_PER_ITEM = 45
EASE_ITEMS = 1500
EASE_PENALTY = 100
FACTORS = 16
FACTOR_LEADS = 300


def _sample(history: History, launches_per_item: int) -> csr_array:
    """The rows of the learners last seen. Its size follows the catalogue, not the number of learners."""
    return history.seen[history.most_recent_learners(launches_per_item * max(history.offered.sum(), 2000))]


def strongest_links(history: History, sources: csr_array, targets: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the other items on offer with the largest entries in `sources @ targets`."""
    itself = eye_array(history.shape[1], format="csr")
    return best_of_product(sources, scaled(targets, columns=history.offered), LINKS_PER_ITEM, itself)


def _in_demand(history: History, count: int) -> np.ndarray:
    return np.sort(np.argsort(-history.demand, kind="stable")[:count]).astype(np.int32)


def item_neighbours(history: History) -> Scorer:
    """The cosine between two items' learners, applied to the learner's recent items."""
    sample = _sample(history, 40)
    normalised = scaled(sample, columns=1 / np.sqrt(sample.sum(axis=0) + 2))
    links = strongest_links(history, normalised.T.tocsr(), normalised)
    return Links(history.recent.__getitem__, as_matrix(*links, history.shape[1]))


def learner_neighbours(history: History, windows: float = np.inf) -> Scorer:
    """The items of the learners whose recent items are most alike, with a half-life of `windows` windows."""
    neighbours = history.neighbours
    lately = decay(history.age, windows * history.window_days)
    return Links(neighbours, scaled(history.weighted(lately)[neighbours.others], columns=history.offered))


def ease(history: History) -> Scorer:
    """Steck's (2019) closed-form regression of each item on the others, among the items most in demand."""
    head = _in_demand(history, EASE_ITEMS)
    sample = _sample(history, 40)[:, head]
    gram = (sample.T @ sample).toarray() + EASE_PENALTY * np.eye(len(head), dtype=np.float32)
    precision = inv(gram, assume_a="pos", check_finite=False)
    weights = precision * (history.offered[head] / -np.diag(precision)).astype(np.float32)
    np.fill_diagonal(weights, 0)
    kept = np.argpartition(-np.abs(weights), min(LINKS_PER_ITEM, len(head) - 1))[:, :LINKS_PER_ITEM]
    links = as_matrix(head[kept], np.take_along_axis(weights, kept, axis=1), history.shape[1])
    links.eliminate_zeros()
    return Links(lambda learners: history.seen[learners][:, head], links)


def factorisation(history: History) -> Scorer:
    """Hu, Koren and Volinsky's (2008) factors. Any learner's follow from the items' by one ridge regression."""
    with one_blas_thread():
        model = AlternatingLeastSquares(FACTORS, regularization=5, alpha=3, iterations=4, random_state=history.seed)
        model.fit(csr_matrix(_sample(history, 20)), show_progress=False)
    factors = model.item_factors
    projection = factors @ np.linalg.inv(factors.T @ factors + np.eye(FACTORS, dtype=np.float32))
    on_offer = csr_array(factors * history.offered[:, None])
    is_lead = np.isin(np.arange(len(factors)), _in_demand(history, FACTOR_LEADS))
    return Traits(
        lambda learners: csr_array(history.seen[learners] @ projection), on_offer, scaled(on_offer, is_lead).T.tocsr()
    )
