"""What each learner did after their assignment.

A metric has two columns: its value, and `METRIC_known_on`, the first as-of day on which the value is complete. The
value is empty until then, even for someone who has bought already, or the newest learners would all look like buyers.
Both are empty for a learner to whom the metric does not apply.
"""

from datetime import date

import numpy as np
import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.experiments.covariates import add_covariates
from learnloop_ml.experiments.settings import ExperimentsSettings
from learnloop_ml.experiments.timeline import Timeline

CONTROL = "control"
METRICS = ("active", "active_days", "converted", "renewed", "revenue")
# One mistyped end of a trial must not hold up everyone's result.
TRIALS_COVERED = 0.95
LONGEST_MONTH = 31


def observe(
    assignments: pl.DataFrame, tables: Tables, as_of: date, settings: ExperimentsSettings, grace_days: int = 14
) -> pl.DataFrame:
    """Add the covariates and every metric that `tables` can support to `assignments`.

    `assignments` has one row per `experiment` and `learner_id`, with `variant`, `assigned_on` and `household`.
    `was_active_only_before` may mark those whose activity on that day all came before the moment of assignment.
    `tables` has `learners`; `active_days` gives the metrics of activity; `contract_terms`, `contract_states`,
    `renewal_decisions` and `trial_summaries` give the others. A learner whom they do not know has done nothing.
    """
    rows = add_covariates(assignments, tables)
    if "active_days" in tables:
        rows = _add_activity(rows, tables["active_days"], settings.activity_days)
    if "contract_terms" in tables:
        rows = _add_purchases(rows, tables, settings, grace_days)
        rows = _add_renewal(rows, tables["renewal_decisions"], grace_days)
    return rows.with_columns(
        pl.when(pl.col(f"{metric}_known_on") <= as_of).then(pl.col(metric).cast(pl.Float64))
        for metric in metrics_of(rows)
    )


def metrics_of(rows: pl.DataFrame) -> list[str]:
    """The metrics that apply to some of these rows, now or once they are known."""
    return [metric for metric in METRICS if metric in rows.columns and rows[f"{metric}_known_on"].count()]


def _after(days: int | pl.Series) -> pl.Expr:
    return pl.col("assigned_on") + pl.duration(days=pl.lit(days))


def _add_activity(rows: pl.DataFrame, active_days: pl.LazyFrame, days: int) -> pl.DataFrame:
    first = rows.get_column("was_active_only_before", default=pl.zeros(len(rows), eager=True))
    count = Timeline(active_days.select("learner_id", "day"), rows).count(first.cast(pl.Int64).to_numpy(), days)
    return rows.with_columns(
        active=count > 0, active_known_on=_after(days), active_days=count, active_days_known_on=_after(days)
    )


def _add_purchases(rows: pl.DataFrame, tables: Tables, settings: ExperimentsSettings, grace_days: int) -> pl.DataFrame:
    terms = tables["contract_terms"].select("learner_id", earned=pl.col("price") - pl.col("refunded"), day="known_on")
    conversion_days, revenue_days = _windows(rows, tables["trial_summaries"], settings, grace_days)
    rows = rows.with_columns(
        converted=Timeline(terms, rows).count(0, conversion_days.to_numpy()) > 0,
        converted_known_on=pl.when(~pl.col("before_is_paying")).then(_after(conversion_days)),
    )
    if not terms.select(pl.col("earned").count()).collect().item():
        return rows
    revenue = Timeline(terms, rows).total("earned", 0, revenue_days.to_numpy())
    return rows.with_columns(revenue=revenue, revenue_known_on=_after(revenue_days))


def _windows(
    rows: pl.DataFrame, trials: pl.LazyFrame, settings: ExperimentsSettings, grace_days: int
) -> tuple[pl.Series, pl.Series]:
    """Each row's days for conversion and for revenue. All variants of an experiment get the same.

    A window that ended before one variant's trials did would show that a longer trial loses every sale.
    """
    ends = trials.select("learner_id", trial_ends_on="ends_on").collect()
    trial_left = (pl.col("trial_ends_on") - pl.col("assigned_on")).dt.total_days()
    running = pl.when(trial_left >= 0, ~pl.col("before_is_paying")).then(trial_left)
    longest_trial = running.quantile(TRIALS_COVERED, "higher").over("experiment", "variant")
    month = pl.when("before_is_paying").then(LONGEST_MONTH + grace_days)
    windows = (
        rows.join(ends, on="learner_id", how="left", maintain_order="left")
        .with_columns(trial=longest_trial + grace_days + 1, month=month)
        .select(pl.col("trial", "month").max().over("experiment"))
        .with_columns(conversion=settings.conversion_days or pl.max_horizontal("trial", settings.activity_days))
        .with_columns(revenue=settings.revenue_days or pl.max_horizontal("conversion", "month"))
        .cast(pl.Int64)
    )
    return windows["conversion"], windows["revenue"]


def _add_renewal(rows: pl.DataFrame, decisions: pl.LazyFrame, grace_days: int) -> pl.DataFrame:
    """The renewal of the term that was running. Who faces a later one depends on the experiment itself."""
    mornings = rows.lazy().select("learner_id", "assigned_on", "before_paid_days_left").with_row_index()
    scheduled_end = pl.col("assigned_on") + pl.duration(days=pl.col("before_paid_days_left").cast(pl.Int64))
    running = (
        mornings.join(decisions, on="learner_id")
        .filter(pl.col("starts_on") < pl.col("assigned_on"), pl.col("assigned_on") <= pl.col("due_on"))
        .sort("starts_on", "due_on")
        .unique("index", keep="last")
        .select("index", renewed="has_renewed", renewed_known_on=scheduled_end + pl.duration(days=grace_days + 1))
    )
    found = mornings.join(running, on="index", how="left", maintain_order="left")
    return rows.hstack(found.select("renewed", "renewed_known_on").collect())


def household_numbers(rows: pl.DataFrame) -> np.ndarray:
    """Each row's household, numbered from 0."""
    return rows["household"].rank("dense").to_numpy().astype(np.int64) - 1
