"""The candidates that work on one row at a time."""

from collections.abc import Callable, Sequence

import polars as pl

from learnloop_ml.churn.encoding import varying
from learnloop_ml.churn.scorers import BOOSTING, BaseRate, Blend, Logistic, Scorer, Trees
from learnloop_ml.core.threads import once, side_by_side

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
        candidates[RULE] = once(lambda: Trees.fit(rows, [RULE], seed, {"num_iterations": 60, "num_leaves": 4}))
    if features:
        members: Candidates = {
            "logistic_regression": once(lambda: Logistic.fit(rows, features)),
            "lightgbm": once(lambda: Trees.fit(rows, features, seed, BOOSTING | {"extra_trees": extra_trees})),
            **(others or {}),
        }
        weights = [trees_weight if name == "lightgbm" else 1 for name in members]
        candidates |= members | {BLEND: lambda: Blend(side_by_side(*members.values()), weights)}
    return candidates
