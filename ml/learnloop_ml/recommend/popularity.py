"""Scorers that need no launch from the learner."""

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.history import History, decay
from learnloop_ml.recommend.products import as_matrix, scaled, unit_rows
from learnloop_ml.recommend.scorer import Scorer, Traits


def _shares(history: History, totals: np.ndarray) -> Scorer:
    """Shares mean the same in a busy week as in a quiet one."""
    offered = totals * history.offered
    shares = csr_array((offered / max(offered.sum(), 1e-30)).astype(np.float32)[:, None])
    return Traits(lambda learners: csr_array(np.ones((len(learners), 1), np.float32)), shares)


def by_learners(history: History, windows: float = np.inf) -> Scorer:
    """First launches, with a half-life of `windows` windows."""
    return _shares(history, history.per_item(decay(history.age, windows * history.window_days)))


def by_demand(history: History) -> Scorer:
    """Scores every item on offer, so it can fill any list."""
    return _shares(history, history.demand)


def by_launches(history: History) -> Scorer:
    return _shares(history, history.daily_total("launches", history.window_days / 2))


def by_duration(history: History) -> Scorer:
    return _shares(history, history.daily_total("minutes", history.window_days))


def among_returners(history: History) -> Scorer:
    """Leaves out each learner's first day, which often goes to an introduction."""
    is_later = history.age < history.age[history.starts[history.learner]]
    return _shares(history, history.per_item(decay(history.age, 2 * history.window_days) * is_later))


def in_program(history: History) -> Scorer:
    """What the learner's program launched lately, with those who are starting out counted apart."""
    is_start = history.age == history.age[history.starts[history.learner]]
    groups = 2 * (int(history.program.max()) + 1)
    places = 2 * history.program[history.learner] + is_start, history.item
    totals = csr_array((decay(history.age, history.window_days / 2), places), shape=(groups, history.shape[1]))
    group = (2 * history.program + (history.counts == 0)).astype(np.int32)[:, None]
    return Traits(
        lambda learners: as_matrix(group[learners], np.ones((len(learners), 1)), groups),
        unit_rows(scaled(totals, columns=history.offered)).T.tocsr(),
    )
