"""The ways to order a learner's candidates: by one scorer, by a vote, by trees, or by a blend of rankers."""

from dataclasses import dataclass
from typing import Any, Protocol

import lightgbm as lgb
import numpy as np

from learnloop_ml.core.boosting import REPEATABLE
from learnloop_ml.core.forest import Forest
from learnloop_ml.recommend.candidates import LIST_LENGTH, Candidates, own_list
from learnloop_ml.recommend.metrics import hits
from learnloop_ml.recommend.products import NO_ITEM
from learnloop_ml.recommend.windows import Window

_BOOSTING = {
    "num_iterations": 80,
    "learning_rate": 0.1,
    "num_leaves": 24,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
}
BLENDERS: dict[str, dict[str, Any]] = {
    "random_forest": {
        "objective": "binary",
        "boosting": "rf",
        "num_iterations": 30,
        "num_leaves": 96,
        "min_data_in_leaf": 20,
        "feature_fraction": 0.3,
        "bagging_fraction": 0.5,
        "bagging_freq": 1,
    },
    "boosting": {"objective": "binary", **_BOOSTING},
    "lambdarank": {
        "objective": "lambdarank",
        "lambdarank_truncation_level": LIST_LENGTH + 2,
        "extra_trees": True,
        **_BOOSTING,
    },
}
QUICK_BOOSTING = BLENDERS["boosting"] | {"num_iterations": 20, "learning_rate": 0.3, "feature_fraction": 0.25}


class Ranker(Protocol):
    @property
    def leader(self) -> str | None:
        """The scorer whose own list has to be among the candidates."""

    def scores(self, candidates: Candidates) -> np.ndarray: ...


def lists_of(ranker: Ranker, candidates: Candidates) -> np.ndarray:
    """What the ranker would publish, from candidates that were gathered with no leader."""
    if ranker.leader:
        return own_list(candidates.proposals, ranker.leader)[:, :LIST_LENGTH]
    return candidates.lists(ranker.scores(candidates))


@dataclass(frozen=True)
class Single:
    leader: str

    def scores(self, candidates: Candidates) -> np.ndarray:
        """The leader's list comes first, so an item scores no lower than any after it."""
        return np.maximum.accumulate(candidates.features[self.leader].clip(0)[:, ::-1], axis=1)[:, ::-1]


@dataclass(frozen=True)
class Vote:
    """A weighted mean of the groups' strengths. It needs no training, so it suits a log too thin for trees."""

    weights: dict[str, float]
    leader: None = None

    def scores(self, candidates: Candidates) -> np.ndarray:
        strengths = [candidates.strength(group) for group in self.weights]
        return np.average(strengths, axis=0, weights=list(self.weights.values())).astype(np.float32)

    def without(self, group: str | None) -> "Vote":
        return Vote({name: weight for name, weight in self.weights.items() if name != group})


VOTES = {
    "personal_vote": Vote({"popularity": 1, "content": 3, "collaborative": 3}),
    "cautious_vote": Vote({"popularity": 3, "content": 1, "collaborative": 1}),
}


@dataclass(frozen=True)
class Blend:
    """The mean of several rankers' scores, each standardised among the learner's candidates."""

    members: list[Ranker]
    leader: None = None

    def scores(self, candidates: Candidates) -> np.ndarray:
        scores = np.ma.array([member.scores(candidates) for member in self.members])
        scores[:, candidates.items == NO_ITEM] = np.ma.masked
        standardised = (scores - scores.mean(axis=2, keepdims=True)) / (scores.std(axis=2, keepdims=True) + 1e-6)
        return standardised.mean(axis=0).filled(0).astype(np.float32)


def _matrix(candidates: Candidates, features: list[str], rows: np.ndarray) -> np.ndarray:
    return np.stack([candidates.features[name][rows] for name in features]).T


@dataclass(frozen=True)
class Trees:
    forest: Forest
    leader: None = None

    def scores(self, candidates: Candidates) -> np.ndarray:
        real, scores = candidates.items != NO_ITEM, np.zeros(candidates.items.shape, np.float32)
        scores[real] = self.forest.raw_scores(_matrix(candidates, self.forest.features, real))
        return scores


class Examples:
    """The candidates of the learners who went on to launch one of them. The others teach nothing about order."""

    def __init__(self, windows: list[Window], seed: int) -> None:
        self.features = list(windows[0].candidates.features)
        self._shared = REPEATABLE | {"max_bin": 31, "seed": seed}
        matrices, labels, sizes = [], [], []
        for window in windows:
            launched = hits(window.candidates.items, window.wanted)
            rows = (window.candidates.items != NO_ITEM) & launched.any(axis=1, keepdims=True)
            matrices.append(_matrix(window.candidates, self.features, rows))
            labels.append(launched[rows])
            sizes.append(rows.sum(axis=1)[rows.any(axis=1)])
        self.learners = sum(map(len, sizes))
        self._dataset = lgb.Dataset(
            np.concatenate(matrices),
            np.concatenate(labels),
            group=np.concatenate(sizes),
            feature_name=self.features,
            params=self._shared | {"feature_pre_filter": False, "bin_construct_sample_cnt": 20_000},
        )

    def blend(self, settings: dict[str, Any], without: frozenset[str] = frozenset()) -> Trees:
        parameters = self._shared | settings
        if without:
            parameters["interaction_constraints"] = [[n for n, name in enumerate(self.features) if name not in without]]
        return Trees(Forest.of(lgb.train(parameters, self._dataset)))
