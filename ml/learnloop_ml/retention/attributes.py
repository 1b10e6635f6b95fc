"""Conversion, retention and value by what was known of learners at sign-up."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import logit

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.retention.curve import residual_lifetime
from learnloop_ml.retention.model import RetentionModel
from learnloop_ml.retention.plans import rate_per_period
from learnloop_ml.retention.shrinkage import Estimates, shrunk_means, shrunk_rates

BUILT_IN, PREFIX = ("country", "program", "age"), "attribute_"
ALL_PLANS, UNKNOWN, OTHER = "all", "(unknown)", "(other)"
MOST_VALUES, MOST_NUMBERS, BANDS = 250, 12, 5
FEWEST_SHOWN = 5
"""A smaller group's own figure would say little, except about the learners in it."""
LIMITS = ["estimate", "lower", "upper"]


def by_attribute(model: RetentionModel, outcomes: pl.DataFrame) -> pl.DataFrame:
    """The table `retention_by_attribute`, from `learner_outcomes`."""
    parts = [
        rows.select(pl.lit(column.removeprefix(PREFIX)).alias("attribute"), pl.all())
        for column in outcomes.columns
        if (column in BUILT_IN or column.startswith(PREFIX)) and outcomes[column].n_unique() > 1
        for rows in _metrics(model, outcomes.with_columns(value=_groups(outcomes[column])))
    ]
    if not parts:
        raise NotEnoughData("it needs learners who differ in country, program, age or a named attribute, and outcomes")
    return pl.concat(parts).with_columns(pl.when(pl.col("learners") >= FEWEST_SHOWN).then("observed"))


def _groups(values: pl.Series) -> pl.Series:
    """Each learner's group, as text. Numbers with many values fall into bands of about equal size."""
    if values.dtype.is_numeric():
        numbers = values.cast(pl.Float64).to_frame("number")
        band = pl.col("number")
        if values.n_unique() > MOST_NUMBERS:
            band = (band.rank("min") - 1) * BANDS // band.count()
        least, most = (
            end.over(band).round(4).cast(pl.String).str.strip_suffix(".0")
            for end in (pl.col("number").min(), pl.col("number").max())
        )
        values = numbers.select(pl.when(least == most).then(least).otherwise(least + " to " + most)).to_series()
    sizes = values.fill_null(UNKNOWN).rename("value").value_counts().sort("count", "value", descending=True)
    commonest = sizes["value"][:MOST_VALUES]
    return values.fill_null(UNKNOWN).replace_strict(commonest, commonest, default=OTHER)


def _metrics(model: RetentionModel, learners: pl.DataFrame) -> Iterator[pl.DataFrame]:
    level = model.settings.interval
    # Where only payers are known, everyone has converted.
    if learners["has_converted"].drop_nulls().n_unique() > 1:
        groups = _observed(learners, "has_converted")
        yield _rows(groups, "conversion", ALL_PLANS, _rates(groups, level))
    if learners["revenue_90d"].count() > 1:
        groups = _observed(learners, "revenue_90d")
        variance = float(learners["revenue_90d"].drop_nulls().to_numpy().var())
        estimates = shrunk_means(groups["observed"].to_numpy(), groups["learners"].to_numpy(), variance, level)
        yield _rows(groups, "revenue", ALL_PLANS, estimates).with_columns(pl.col("lower").clip(0))
    for (plan,), subscribers in learners.drop_nulls("has_renewed").sort("plan").group_by("plan", maintain_order=True):
        groups = _observed(subscribers, "has_renewed")
        renewals = _rates(groups, level)
        yield _rows(groups, "first_renewal", plan, renewals)
        if subscribers["price"].count():
            values = _lifetime_values(model, plan, subscribers, groups, renewals)
            yield _rows(groups.with_columns(observed=pl.lit(None, pl.Float64)), "lifetime_value", plan, values)


def _observed(learners: pl.DataFrame, outcome: str) -> pl.DataFrame:
    known = learners.drop_nulls(outcome).group_by("value", maintain_order=True)
    return known.agg(learners=pl.len(), observed=pl.col(outcome).mean(), price=pl.col("price").mean()).sort("value")


def _rates(groups: pl.DataFrame, level: float) -> Estimates:
    sizes = groups["learners"].cast(float).to_numpy()
    return shrunk_rates((groups["observed"].to_numpy() * sizes).round(), sizes, level)


def _lifetime_values(
    model: RetentionModel, plan: str, subscribers: pl.DataFrame, groups: pl.DataFrame, renewals: Estimates
) -> Estimates:
    """Of a newcomer who keeps to the plan: at the group's price, on the plan's curve with its first renewal."""
    months = float(np.median(subscribers["term_months"]))
    curve, _ = model.curve(plan, months)
    rate = rate_per_period(model.settings.discount_rate, months)
    points = np.tile(curve.point, (len(LIMITS), groups.height, 1))
    points[..., 0] = np.clip(-logit(renewals), *curve.family.limits[:, 0])
    terms = 1 + residual_lifetime(curve.family, points, np.array(1), np.asarray(rate)) / (1 + rate)
    prices = groups["price"].fill_null(subscribers["price"].mean()).to_numpy()
    estimate, lower, upper = model.settings.margin * prices * terms
    return estimate, lower, upper


def _rows(groups: pl.DataFrame, metric: str, plan: str, estimates: Estimates) -> pl.DataFrame:
    limits = (pl.Series(name, values) for name, values in zip(LIMITS, estimates, strict=True))
    return groups.select(
        "value", pl.lit(metric).alias("metric"), pl.lit(plan).alias("plan"), "learners", "observed", *limits
    )
