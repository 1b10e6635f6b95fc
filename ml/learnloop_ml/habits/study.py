"""The descriptive study of trials and attendance."""

import polars as pl

from learnloop_ml.core.fit_result import Tables


def study_table(tables: Tables) -> pl.DataFrame:
    """The headline figures of the descriptive study, from those of its tables that exist."""
    learners, days = pl.col("learners"), pl.col("days")
    is_buyer, used = pl.col("plan").is_not_null(), learners * pl.col("mean_active_days")
    figures = {
        "study_learners": {"learners": pl.len()},
        "trial_usage_by_plan": {
            "finished_trials": learners.sum(),
            "share_subscribed": learners.filter(is_buyer).sum() / learners.sum(),
            "trial_days_of_subscribers": used.filter(is_buyer).sum() / learners.filter(is_buyer).sum(),
            "trial_days_of_others": used.filter(~is_buyer).sum() / learners.filter(~is_buyer).sum(),
        },
        "trial_day_correlations": {
            "next_day_correlation": pl.col("correlation").filter(pl.col("other_day") == pl.col("trial_day") + 1).mean()
        },
        "contract_attendance": {"attendance_under_contract": (days * pl.col("attendance")).sum() / days.sum()},
    }
    parts = [
        tables[name].select(**values).cast(pl.Float64).collect() for name, values in figures.items() if name in tables
    ]
    return pl.concat(part.unpivot(variable_name="measure") for part in parts).filter(pl.col("value").is_finite())
