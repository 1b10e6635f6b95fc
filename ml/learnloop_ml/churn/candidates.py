"""The candidates that work on one row at a time."""

from collections.abc import Callable, Sequence
from functools import cache

import polars as pl

from learnloop_ml.churn.encoding import varying
from learnloop_ml.churn.scorers import BOOSTING, BaseRate, Blend, Logistic, Scorer, Trees

BASE_RATE, RULE, BLEND = "base_rate", "days_since_activity", "blend"
WITH_HABIT = "_with_habit"

Candidates = dict[str, Callable[[], Scorer]]
"""The candidates for one set of rows, each fitted when it is first asked for."""


def tabular_candidates(
    rows: pl.DataFrame,
    features: Sequence[str],
    seed: int,
    others: Candidates | None = None,
    extra_trees: bool = True,
    trees_weight: float = 1,
) -> Candidates:
    """The baselines, the two main models, any `others`, and their blend, in which all but the trees weigh 1."""
    candidates: Candidates = {BASE_RATE: lambda: BaseRate.fit(rows)}
    if RULE in (features := varying(rows, features)):
        candidates[RULE] = cache(lambda: Trees.fit(rows, [RULE], seed, {"num_iterations": 60, "num_leaves": 4}))
    if features:
        members: Candidates = {
            "logistic_regression": cache(lambda: Logistic.fit(rows, features)),
            "lightgbm": cache(lambda: Trees.fit(rows, features, seed, BOOSTING | {"extra_trees": extra_trees})),
            **(others or {}),
        }
        weights = [trees_weight if name == "lightgbm" else 1 for name in members]
        candidates |= members | {BLEND: lambda: Blend([member() for member in members.values()], weights)}
    return candidates
