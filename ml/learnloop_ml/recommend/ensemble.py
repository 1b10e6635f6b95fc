"""Asks every scorer for its best unseen items, and describes those with most votes."""

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.recommend.candidates import CANDIDATES, PROPOSALS, Candidates, merge, own_list
from learnloop_ml.recommend.context import Context
from learnloop_ml.recommend.groups import SCORERS
from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.products import WHOLE_ROW, best_of_product
from learnloop_ml.recommend.scorer import Scorer


def _propose(scorer: Scorer, profiles: csr_array, seen: csr_array) -> np.ndarray:
    items = best_of_product(profiles, scorer.leads, PROPOSALS, seen, scorer.depth)[0]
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

    def candidates(self, learners: np.ndarray, leader: str | None = None) -> Candidates:
        """With a `leader`, that scorer's own list takes the first places."""
        seen = self.history.seen[learners]
        # Several scorers start from the same profiles.
        made = {make: make(learners) for make in {scorer.profiles for scorer in self.scorers.values()}}
        profiles = {name: made[scorer.profiles] for name, scorer in self.scorers.items()}
        proposals = {name: _propose(scorer, profiles[name], seen) for name, scorer in self.scorers.items()}
        items = merge(proposals | ({leader: own_list(proposals, leader)} if leader else {}), CANDIDATES, leader)
        features = self.context.features(learners, items)
        for name, scorer in self.scorers.items():
            features[name] = scores = scorer.score(profiles[name], items)
            features[f"{name}_relative"] = scores.clip(0) / scores.max(axis=1, keepdims=True).clip(1e-30)
        return Candidates(items, features, proposals)
