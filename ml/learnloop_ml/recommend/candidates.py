"""Each learner's candidates, and what the blender knows of them."""

from dataclasses import dataclass

import numpy as np

from learnloop_ml.recommend.groups import FALLBACK, GROUPS
from learnloop_ml.recommend.products import NO_ITEM, as_matrix, best_of_product

LIST_LENGTH = 10
PROPOSALS = 20
CANDIDATES = 32


@dataclass(frozen=True)
class Candidates:
    """Every array has a row per learner, and `items`, `features` and `series` a column per candidate."""

    items: np.ndarray
    features: dict[str, np.ndarray]
    proposals: dict[str, np.ndarray]
    """Each scorer's own best items."""
    series: np.ndarray
    """The series of lessons that each item is in, or NO_ITEM. Those of one series stand in the order to take them."""
    has_next: np.ndarray
    """Whether the first candidate is the lesson after the learner's latest."""
    popular: np.ndarray
    """The items most in demand among those that the learner may be offered."""

    def strength(self, group: str) -> np.ndarray:
        """From 0 to 1: the mean, over the group's scorers, of the item's score over the learner's best score."""
        return np.mean([self.features[f"{name}_relative"] for name in GROUPS[group]], axis=0)

    def order(self, scores: np.ndarray) -> np.ndarray:
        """The best columns of each row. Ties keep the order of the votes, and padding comes last.

        The next lesson goes first, and the places that a series wins go to its lessons in their order.
        """
        columns = np.arange(self.items.shape[1])
        is_next = self.has_next[:, None] & (columns == 0)
        ranked = np.lexsort((-scores, ~is_next, self.items == NO_ITEM))
        if (self.series != NO_ITEM).any():
            group = np.where(self.series == NO_ITEM, -1 - columns, self.series)
            places = np.argsort(np.take_along_axis(group, ranked, axis=1), kind="stable")
            np.put_along_axis(ranked, places, np.argsort(group, kind="stable"), axis=1)
        return ranked[:, :LIST_LENGTH]

    def lists(self, scores: np.ndarray) -> np.ndarray:
        return np.take_along_axis(self.items, self.order(scores), axis=1)


def merge(proposals: dict[str, np.ndarray], count: int, leader: str | None = None) -> np.ndarray:
    """The items with most votes, by reciprocal rank. Those of `leader` come first, in its order."""
    ranked = np.stack(list(proposals.values()), axis=1)
    learners, scorers, places = ranked.shape
    weights = [1e4 if name == leader else 0.3 if name in GROUPS["popularity"] else 1 for name in proposals]
    ballots = ranked.reshape(-1, places)
    votes = as_matrix(ballots, np.broadcast_to(1 / (5 + np.arange(places)), ballots.shape), ranked.max(initial=0) + 1)
    voters = as_matrix(np.arange(len(ballots)).reshape(-1, scorers), np.tile(weights, (learners, 1)), len(ballots))
    return best_of_product(voters, votes, count)[0]


def own_list(proposals: dict[str, np.ndarray], scorer: str) -> np.ndarray:
    """One scorer's list, filled up with popular items."""
    return merge({name: proposals[name] for name in (scorer, FALLBACK)}, PROPOSALS, scorer)
