"""Drift of scores between runs, and of features over four weeks."""

from datetime import timedelta

import numpy as np
import polars as pl
import polars.selectors as cs

from learnloop.home.store import Store
from learnloop.steps import Inputs, Result, Step, Table
from learnloop.util.frames import scan
from learnloop_ml.core.errors import NotEnoughData

# Chance alone gives an index of about 18 / rows with ten bins.
LEAST_ROWS = 200


def stability_index(before: pl.Series, after: pl.Series) -> float:
    """The population stability index over the deciles of `before`. Missing values have a bin of their own."""
    known = before.drop_nulls().to_numpy()
    edges = np.unique(np.quantile(known, np.arange(1, 10) / 10)) if len(known) else np.array([])

    def shares(values: pl.Series) -> np.ndarray:
        counts = np.bincount(np.searchsorted(edges, values.drop_nulls().to_numpy()), minlength=len(edges) + 1)
        return (np.append(counts, values.null_count()) + 0.5) / (len(values) + 0.5 * (len(counts) + 1))

    old, new = shares(before), shares(after)
    return float(np.sum((new - old) * np.log(new / old)))


def score_drift(store: Store, table: Table, frame: pl.DataFrame, limit: float) -> list[str]:
    """Compare each learner's probabilities with the table that they are about to replace."""
    last = store.path(table.name, is_output=table.is_output)
    if list(table.grain) != ["learner_id"] or not last.exists():
        return []
    before = scan(last).select(cs.by_name(table.probabilities, require_all=False) & cs.float())
    return [
        f"{table.name}.{old.name} has drifted since the last run, with a stability index of {index:.2f}."
        for old in before.collect()
        if min(len(old), len(frame)) >= LEAST_ROWS and (index := stability_index(old, frame[old.name])) > limit
    ]


def _feature_drift(inputs: Inputs) -> Result:
    earlier = inputs.as_of - timedelta(28)
    # Counters such as tenure grow with the business, so only the recent windows are watched.
    active = inputs["learner_snapshots"].filter(pl.col("days_since_activity") <= 30)
    before, after = (
        active.filter(day=day).select(cs.matches(r"_(7|30)d$")).collect() for day in (earlier, inputs.as_of)
    )
    if min(len(before), len(after)) < LEAST_ROWS:
        raise NotEnoughData(f"it needs {LEAST_ROWS} active learners, now and four weeks earlier")
    indices = {name: stability_index(before[name], after[name]) for name in before.columns}
    drifted = [name for name, index in indices.items() if index > inputs.settings.operations.drift_limit]
    return Result(
        {"feature_drift": pl.DataFrame({"feature": list(indices), "stability_index": list(indices.values())})},
        metrics={"largest_stability_index": max(indices.values())},
        warnings=[f"These features have drifted since {earlier}: {', '.join(drifted)}."] if drifted else [],
    )


FEATURE_DRIFT = Step(
    "watch_features",
    "Drift in the features",
    ["learner_snapshots"],
    [
        Table(
            "feature_drift",
            "How far each recent-use feature of active learners moved in four weeks.",
            ["feature"],
            columns={
                "feature": "A column of `learner_snapshots`.",
                "stability_index": "The population stability index, over the deciles of four weeks earlier.",
            },
        )
    ],
    _feature_drift,
    settings=["operations.drift_limit"],
)
