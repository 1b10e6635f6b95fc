"""Joins the models that a team has marked as risk features into the one table that the risk models read."""

from collections.abc import Sequence

import polars as pl
import polars.selectors as cs

from learnloop.dbt.extension import FEATURE_GRAIN
from learnloop.steps import Inputs, Result, Step, Table
from learnloop.util.errors import UserError

OWN_FEATURES = "own_features"


def own_features_step(models: Sequence[str]) -> Step:
    description = "One row per learner and morning, with the risk features of the team's own dbt models."
    table = Table(OWN_FEATURES, description, FEATURE_GRAIN, is_output=False)
    return Step("join_own_features", "The team's own features", models, [table], _join)


def _join(inputs: Inputs) -> Result:
    joined = pl.LazyFrame(schema={"learner_id": pl.String, "day": pl.Date})
    for model in inputs:
        features = inputs[model].drop("cohort", strict=False).with_columns(pl.col("day").cast(pl.Date))
        values = features.drop(FEATURE_GRAIN)
        if unusable := values.drop(cs.numeric(), cs.boolean(), cs.string()).collect_schema().names():
            raise UserError(f"The risk feature {model}.{unusable[0]} is not a number, a boolean or text.")
        if repeated := set(values.collect_schema()) & set(joined.collect_schema()):
            raise UserError(f"The risk feature {min(repeated)} is in {model} and in another model, so rename one.")
        features = features.with_columns(cs.numeric().cast(pl.Float32).fill_nan(None))
        joined = joined.join(features, FEATURE_GRAIN, "full", coalesce=True)
    return Result({OWN_FEATURES: joined.collect()})
