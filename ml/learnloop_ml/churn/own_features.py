"""Features that a team's own dbt models add to the snapshots."""

import polars as pl

from learnloop_ml.core.fit_result import Tables

OWN_PREFIX = "own_"
KEYS = ["learner_id", "day"]


def with_own_features(snapshots: pl.LazyFrame, tables: Tables) -> pl.LazyFrame:
    """Add the columns of `own_features`, which has a row per learner and day, if there is such a table."""
    if "own_features" not in tables:
        return snapshots
    own = tables["own_features"].select(*KEYS, pl.exclude(KEYS).name.prefix(OWN_PREFIX))
    return snapshots.join(own, KEYS, "left", maintain_order="left")
