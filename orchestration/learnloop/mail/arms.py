"""The arm that each learner was drawn into, kept so that no change in the data can move them."""

import polars as pl

from learnloop.home import Home
from learnloop.util.frames import read_or_empty, write_whole
from learnloop_ml.outreach.holdout import ARMS

KEPT = pl.Schema({"draw": pl.String(), **ARMS})


def read_arms(home: Home, draw: str) -> pl.DataFrame:
    """`learner_id`, `household` and `arm`, for the draw that the setting `outreach.experiment` names."""
    return read_or_empty(home.mail / "arms.parquet", KEPT).filter(draw=draw).drop("draw")


def keep_arms(home: Home, draw: str, people: pl.DataFrame) -> None:
    """Add those who have no arm in this draw yet."""
    with home.lock("arms"):
        kept = read_or_empty(home.mail / "arms.parquet", KEPT)
        drawn = people.select(pl.lit(draw).alias("draw"), *ARMS).join(kept, on=["draw", "learner_id"], how="anti")
        if len(drawn):
            write_whole(pl.concat([kept, drawn]), home.mail / "arms.parquet")
