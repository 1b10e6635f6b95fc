"""What each type went on to do. The first fortnight defines the types, so only later days can compare them."""

import polars as pl

from learnloop_ml.core.fit_result import Tables

OUTCOMES = ("stayed", "bought", "renewed")


def type_summary(types: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """A row per type, the most active first. Each later outcome has its rate, and the learners of whom it is known."""
    if "new_learner_outcomes" in tables:
        types = types.join(tables["new_learner_outcomes"].collect(), "learner_id", "left")
    else:
        types = types.with_columns(pl.lit(None, pl.Boolean).alias(f"has_{name}") for name in OUTCOMES)
    later = {}
    for name in OUTCOMES:
        later[f"{name}_rate"] = pl.col(f"has_{name}").mean()
        later[f"{name}_of"] = pl.col(f"has_{name}").count()
    return (
        types.group_by("learner_type")
        .agg(
            learners=pl.len(),
            share=pl.len() / len(types),
            active_days=pl.col("active_days").mean(),
            churn_rate=pl.col("has_churned").mean(),
            **later,
        )
        .sort("active_days", "learner_type", descending=True)
    )
