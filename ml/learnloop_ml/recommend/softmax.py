"""A linear blend of the scorers, fitted as a conditional logit: P(item) ∝ exp(w·x) among the candidates.

Its prior leans on popularity, so a thin log gives nearly that, and a rich one whatever its learners followed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from learnloop_ml.core.errors import DidNotConverge
from learnloop_ml.recommend.candidates import Candidates
from learnloop_ml.recommend.groups import GROUP_OF, GROUPS, SCORERS
from learnloop_ml.recommend.metrics import hits
from learnloop_ml.recommend.products import NO_ITEM
from learnloop_ml.recommend.windows import Window

PRIOR_GROUP_WEIGHTS = {"popularity": 3.0, "content": 1.0, "collaborative": 1.0}
"""A group's scorers share its weight."""
PRIOR_SD = 0.15
ITEM_RATIOS = ["item_trend_now", "item_trend", "item_freshness", "item_new_share"]
FOLDER_SHARES = ["folder_share_seen", "folder_share_current"]


@dataclass(frozen=True)
class Softmax:
    weights: np.ndarray
    leader: None = None

    @classmethod
    def fit(cls, windows: list[Window]) -> Self:
        """The posterior mode, given which of their candidates the learners went on to launch."""
        design = np.concatenate([_design(window.candidates) for window in windows], axis=1, dtype=float)
        is_item = np.concatenate([window.candidates.items != NO_ITEM for window in windows])
        launched = np.concatenate([_credits(window) for window in windows])
        choices = launched.sum(axis=1, keepdims=True)
        prior = np.zeros(len(design))
        prior[: len(SCORERS)] = [PRIOR_GROUP_WEIGHTS[GROUP_OF[name]] / len(GROUPS[GROUP_OF[name]]) for name in SCORERS]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            utilities = np.where(is_item, np.tensordot(weights, design, 1), -1e3)
            log_shares = log_softmax(utilities, axis=1)
            pull = (weights - prior) / PRIOR_SD**2
            value = pull @ (weights - prior) / 2 - (launched * log_shares).sum()
            return value, pull + np.tensordot(design, choices * np.exp(log_shares) - launched, 2)

        best = minimize(loss, prior, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
        if not best.success:
            raise DidNotConverge(f"the linear blend: {best.message}")
        return cls(best.x.astype(np.float32))

    def scores(self, candidates: Candidates) -> np.ndarray:
        return np.tensordot(self.weights, _design(candidates), 1)


def _credits(window: Window) -> np.ndarray:
    """A learner who launches a hundred items counts ten times as much as one who launches a single item."""
    return hits(window.candidates.items, window.wanted) / np.sqrt(np.diff(window.wanted.indptr))[:, None]


def _design(candidates: Candidates) -> np.ndarray:
    """By feature, learner and candidate. The scorers come first, and each feature varies by about 1."""
    features = candidates.features
    scorers = [np.sqrt(features[f"{name}_relative"]) for name in SCORERS]
    # Which scorer to trust depends on how long the learner has been away, and on how much they have seen.
    absence = (np.log1p(features["learner_idle_days"]).clip(max=6) - 3) / 2
    experience = (np.log1p(features["learner_items"]) - 2) / 2
    return np.stack(
        [
            *scorers,
            *(scorer * absence for scorer in scorers),
            *(scorer * experience for scorer in scorers),
            *(np.log(features[name] + 0.01) / 4 for name in ITEM_RATIOS),
            np.log1p(features["item_mean_age"]) / 4,
            *(features[name] for name in FOLDER_SHARES),
        ],
        dtype=np.float32,
    )
