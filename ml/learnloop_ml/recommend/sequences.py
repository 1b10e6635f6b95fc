"""Collaborative scorers that learn from what other learners launched next, or lately."""

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.collaborative import strongest_links
from learnloop_ml.recommend.history import History, decay
from learnloop_ml.recommend.products import NO_ITEM, as_matrix, product_at, scaled
from learnloop_ml.recommend.scorer import Links, Scorer

MOST_LAUNCHES = 3_000_000


class _Paths:
    """The learners' steps in the last `windows` windows. The items of one step share it."""

    def __init__(self, history: History, windows: float) -> None:
        is_kept = history.age < windows * history.window_days
        if is_kept.sum() > MOST_LAUNCHES:
            is_kept &= np.isin(history.learner, history.most_recent_learners(MOST_LAUNCHES), kind="table")
        rows = np.flatnonzero(is_kept)
        firsts = np.flatnonzero(np.diff(history.step[rows], prepend=-1))
        starts = np.r_[firsts, len(rows)].astype(np.int32)
        baskets = csr_array((np.ones(len(rows)), history.item[rows], starts), shape=(len(firsts), history.shape[1]))
        self.baskets = scaled(baskets, rows=np.diff(starts) ** -0.5)
        self.learner, self.age = history.learner[rows[firsts]], history.age[rows[firsts]]

    def ahead(self, steps: int, half_life: float) -> csr_array:
        """Steps by the same learner's next `steps` steps. The nearer and the more recent count more."""
        later = np.arange(len(self.age), dtype=np.int32)[:, None] + np.arange(1, steps + 1, dtype=np.int32)
        later[np.r_[self.learner, np.full(steps, -1)][later] != self.learner[:, None]] = NO_ITEM
        return as_matrix(later, decay(self.age, half_life)[later] * decay(np.arange(steps), 0.6 * steps), len(later))


def _shares(history: History, sources: csr_array, targets: csr_array, prior: float) -> csr_array:
    """For each item, how the rows that hold it in `sources` divide among the items of `targets`."""
    items, totals = strongest_links(history, sources.T.tocsr(), targets)
    return as_matrix(items, totals / (totals.sum(axis=1, keepdims=True) + prior), history.shape[1])


def _waiting(sharers: csr_array, seen: csr_array, items: np.ndarray) -> np.ndarray:
    """The weight of each item's learners who have yet to launch each of its `items`."""
    return (sharers.sum(axis=1)[:, None] - product_at(sharers, seen, items)).clip(0)


def next_item(history: History) -> Scorer:
    """The share of next steps that went from the learner's latest items to each other item."""
    paths = _Paths(history, 5)
    following = paths.ahead(1, history.window_days) @ paths.baskets
    return Links(history.latest.__getitem__, _shares(history, paths.baskets, following, 1))


def after_current_work(history: History) -> Scorer:
    """What has long tended to follow the items that the learner is working on."""
    paths = _Paths(history, 8)
    following = paths.ahead(4, 6 * history.window_days) @ paths.baskets
    return Links(history.current.__getitem__, _shares(history, paths.baskets, following, 1))


def soon_after(history: History) -> Scorer:
    """Of those who lately moved on from the learner's latest items, the share who reached an item within ten steps."""
    paths, half_life = _Paths(history, 4), 0.7 * history.window_days
    sources, following = paths.baskets.T.tocsr(), paths.ahead(10, half_life) @ paths.baskets
    items, reached = strongest_links(history, sources, following)
    moved_on = as_matrix(paths.learner[:, None], paths.ahead(1, half_life).sum(axis=1)[:, None], history.shape[0])
    waiting = _waiting(sources @ moved_on, history.seen, items)
    # The reason for this scorer says "often", so one learner's path is not enough.
    sources.data[:], following.data[:] = 1, 1
    items[product_at(sources, following, items) < 2] = NO_ITEM
    return Links(history.latest.__getitem__, as_matrix(items, reached / (reached + waiting + 2), history.shape[1]))


def _lately(history: History, windows: float) -> tuple[np.ndarray, csr_array]:
    """The learners who launched something new lately, and what, with a half-life of `windows` windows."""
    lately = history.weighted(decay(history.age, windows * history.window_days))
    active = np.flatnonzero(np.diff(lately.indptr))
    return active, lately[active]


def co_consumption(history: History) -> Scorer:
    """What those who share the learner's recent items have just launched."""
    active, lately = _lately(history, 0.1)
    return Links(history.recent.__getitem__, _shares(history, history.recent[active], lately, 0.1))


def co_consumption_current(history: History) -> Scorer:
    """What those who are working on the same items launched lately."""
    active, lately = _lately(history, 1 / 3)
    return Links(history.current.__getitem__, _shares(history, history.current[active], lately, 0.1))


def take_up(history: History) -> Scorer:
    """Of those who share the learner's latest items and had yet to launch an item, the share who lately did."""
    active, lately = _lately(history, 0.25)
    sharers = history.recent[active].T.tocsr()
    items, launched = strongest_links(history, sharers, lately)
    rates = launched / (launched + _waiting(sharers, history.seen[active], items) + 0.3)
    return Links(history.latest.__getitem__, as_matrix(items, rates, history.shape[1]))
