"""Models that turn feature rows into log-odds.

Training rows have `label`, and a `weight` that is scaled so that each learner's outcome counts about once, however
many snapshots show it. Penalties are in those units, so the same defaults suit small and large data.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import lightgbm
import numpy as np
import polars as pl
from scipy.special import logit

from learnloop_ml.churn.encoding import Encoding, Scaling
from learnloop_ml.core.boosting import REPEATABLE
from learnloop_ml.core.calibration import log_odds
from learnloop_ml.core.logistic import LogisticFit


class Scorer(Protocol):
    def log_odds(self, rows: pl.DataFrame) -> np.ndarray: ...


@dataclass(frozen=True)
class BaseRate:
    rate: float

    @classmethod
    def fit(cls, rows: pl.DataFrame, prior: float = 0.5) -> Self:
        """One imagined outcome at `prior` keeps a short record from giving certainty."""
        weights, labels = rows["weight"].to_numpy(), rows["label"].to_numpy()
        return cls(float((weights[labels].sum() + prior) / (weights.sum() + 1)))

    def log_odds(self, rows: pl.DataFrame) -> np.ndarray:
        return np.full(len(rows), logit(self.rate))


@dataclass(frozen=True)
class Logistic:
    scaling: Scaling
    regression: LogisticFit

    @classmethod
    def fit(cls, rows: pl.DataFrame, features: Sequence[str], prior_variance: float = 2) -> Self:
        """`prior_variance` is shared among the features, so each is shrunk harder where there are many."""
        scaling = Scaling.fit(rows, features)
        design = scaling(rows)
        # Flags are not standardised, and a level can matter more than one of many overlapping measures.
        stretch = np.where(np.arange(design.shape[1]) < np.count_nonzero(scaling.spread), 1, 3)
        prior_sd = stretch * np.sqrt(prior_variance / design.shape[1])
        return cls(scaling, LogisticFit.fit(design, rows["label"], rows["weight"].to_numpy(), prior_sd))

    def log_odds(self, rows: pl.DataFrame) -> np.ndarray:
        return self.regression.log_odds(self.scaling(rows))


BOOSTING = {
    "num_iterations": 100,
    "learning_rate": 0.075,
    "num_leaves": 31,
    "feature_fraction": 0.25,
    "min_sum_hessian_in_leaf": 3,
    "lambda_l2": 20,
}
FOREST = {
    "boosting": "rf",
    "objective": "regression",
    "num_iterations": 60,
    "num_leaves": 96,
    "bagging_fraction": 0.5,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.25,
    "min_sum_hessian_in_leaf": 10,
}


@dataclass(frozen=True)
class Trees:
    """LightGBM, boosted or as a random forest whose trees average the outcome."""

    encoding: Encoding
    booster: lightgbm.Booster

    @classmethod
    def fit(cls, rows: pl.DataFrame, features: Sequence[str], seed: int, shape: dict[str, Any]) -> Self:
        encoding = Encoding.fit(rows, features)
        parameters = {"objective": "binary", "max_bin": 31, "min_data_in_leaf": 5, "max_cat_to_onehot": 8, "seed": seed}
        data = lightgbm.Dataset(
            encoding.codes(rows),
            rows["label"].to_numpy(),
            weight=rows["weight"].to_numpy(),
            categorical_feature=[encoding.names.index(name) for name in encoding.levels],
        )
        # Candidates are fitted side by side already.
        return cls(encoding, lightgbm.train(REPEATABLE | parameters | shape | {"num_threads": 1}, data))

    def log_odds(self, rows: pl.DataFrame) -> np.ndarray:
        return log_odds(np.clip(self.booster.predict(self.encoding.codes(rows)), 1e-4, 1 - 1e-4))


@dataclass(frozen=True)
class Blend:
    """The weighted mean of several models' log-odds."""

    members: Sequence[Scorer]
    weights: Sequence[float]

    def log_odds(self, rows: pl.DataFrame) -> np.ndarray:
        return np.average([member.log_odds(rows) for member in self.members], axis=0, weights=self.weights)


def log_odds_of(scorers: Mapping[str, Scorer], rows: pl.DataFrame) -> dict[str, np.ndarray]:
    """Each scorer's log-odds. A member of a blend scores the rows once."""
    known: dict[int, np.ndarray] = {}

    def score(scorer: Scorer) -> np.ndarray:
        if isinstance(scorer, Blend):
            return np.average([score(member) for member in scorer.members], axis=0, weights=scorer.weights)
        if id(scorer) not in known:
            known[id(scorer)] = scorer.log_odds(rows)
        return known[id(scorer)]

    return {name: score(scorer) for name, scorer in scorers.items()}
