"""Asks every scorer for its best items, and describes those with most votes.

This is the one place that leaves out what a learner has seen or may not see, and that puts lessons in order.
"""

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.candidates import CANDIDATES, PROPOSALS, Candidates, merge, own_list
from learnloop_ml.recommend.context import Context
from learnloop_ml.recommend.eligibility import Eligibility
from learnloop_ml.recommend.groups import FALLBACK, SCORERS
from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.lessons import Lessons
from learnloop_ml.recommend.products import NO_ITEM, WHOLE_ROW, Allowed, best_of_product
from learnloop_ml.recommend.scorer import Scorer


def _propose(scorer: Scorer, profiles: csr_array, seen: csr_array, allowed: Allowed) -> np.ndarray:
    items = best_of_product(profiles, scorer.leads, PROPOSALS, seen, scorer.depth, allowed)[0]
    if scorer.depth == WHOLE_ROW:
        return items
    # A search that stops early has seen only a part of each score.
    return np.take_along_axis(items, np.argsort(-scorer.score(profiles, items), kind="stable"), axis=1)


class Ensemble:
    """All the scorers, fitted to one morning's history."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.scorers = {name: fit(history) for name, fit in SCORERS.items()}
        self.context = Context(history)
        self._eligibility, self._lessons = Eligibility(history), Lessons(history)

    def candidates(self, learners: np.ndarray, leader: str | None = None) -> Candidates:
        """With a `leader`, that scorer's own list takes the first places."""
        seen, allowed = self.history.seen[learners], self._eligibility.of(learners)
        # Several scorers start from the same profiles.
        made = {make: make(learners) for make in {scorer.profiles for scorer in self.scorers.values()}}
        profiles = {name: made[scorer.profiles] for name, scorer in self.scorers.items()}
        found = {name: _propose(scorer, profiles[name], seen, allowed) for name, scorer in self.scorers.items()}
        lists = np.stack(list(found.values()), axis=1)
        has_next = self._lessons.put_in_order(lists, learners, allowed)
        proposals = {name: lists[:, number] for number, name in enumerate(found)}

        items = merge(proposals | ({leader: own_list(proposals, leader)} if leader else {}), CANDIDATES, leader)
        features = self.context.features(learners, items)
        for name, scorer in self.scorers.items():
            features[name] = scores = scorer.score(profiles[name], items)
            features[f"{name}_relative"] = scores.clip(0) / scores.max(axis=1, keepdims=True).clip(1e-30)
        series = np.where(items == NO_ITEM, NO_ITEM, self._lessons.series[items])
        return Candidates(items, features, proposals, series, has_next, popular=found[FALLBACK])
