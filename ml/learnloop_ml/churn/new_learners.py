"""Which of this week's sign-ups will be gone in their second week, and what type each seems to be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl

from learnloop_ml.churn.contest import Contest, Risk, hold_contest
from learnloop_ml.churn.entrants import Entrants, tabular_entrants
from learnloop_ml.churn.evaluation import risk_metrics
from learnloop_ml.churn.scorers import FOREST, Trees
from learnloop_ml.churn.sequences import DAYS, NETWORKS, Network, Sequences
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.report import Report, Tables
from learnloop_ml.core.samples import at_most


@dataclass(frozen=True)
class NewLearnerModel:
    risk: Risk
    typing: Sequences | None

    def chances(self, rows: pl.DataFrame) -> np.ndarray:
        return self.risk.chances(rows)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        signed_up_on = pl.col("day") - pl.duration(days="days_observed")
        rows = (
            tables["new_learner_snapshots"]
            .filter(signed_up_on >= as_of - timedelta(DAYS), pl.col("day") <= as_of)
            .collect()
        )
        types = self.typing.inferred_types(rows) if self.typing else pl.lit(None, pl.String)
        today = rows.with_columns(chance=self.chances(rows), learner_type=types).filter(day=as_of)
        scored = self.risk.explained(today, today["chance"].to_numpy()).rename({"chance": "p_churn"})
        return {"new_learner_risk": scored.hstack(today.select("learner_type", "days_observed"))}


def labelled_rows(tables: Tables, max_learners: int, seed: int) -> tuple[pl.DataFrame, list[str], list[str]]:
    """Snapshots with their outcomes, the features' names and the types' names.

    Whole learners are sampled, which keeps every sequence complete. Types span the week that defines churn, so they
    are targets and never features.
    """
    labels = tables["new_learner_labels"].drop_nulls("has_churned").collect()
    if labels.is_empty():
        raise NotEnoughData("it needs sessions or launches, and a learner who signed up 14 days ago or more")
    labels = at_most(labels, max_learners, seed).select(
        "learner_id", happened="has_churned", outcome="learner_id", opens_on="signed_up_on", closes_on="signed_up_on"
    )
    types: list[str] = []
    if "learner_types" in tables:
        typed = tables["learner_types"].select("learner_id", "learner_type", "memberships").collect()
        labels, types = labels.join(typed, "learner_id"), typed["memberships"].struct.fields
    snapshots = tables["new_learner_snapshots"]
    features = [name for name in snapshots.collect_schema() if name not in ("learner_id", "day")]
    rows = snapshots.filter(pl.col("learner_id").is_in(labels["learner_id"].implode())).collect()
    return rows.join(labels, "learner_id", maintain_order="left"), features, types


def fit_new_learners(tables: Tables, settings: ChurnSettings, seed: int = 0) -> Report:
    """Compare the whole ladder on the latest sign-ups."""
    rows, features, types = labelled_rows(tables, settings.max_rows // DAYS, seed)
    fitted: list[Sequences] = []
    contest = hold_contest(rows, lambda rows: _ladder(rows, features, types, fitted, settings, seed), settings, seed)
    if types and settings.network_steps and not fitted:
        fitted.append(Sequences.fit(rows, features, types, settings, seed))
    model = NewLearnerModel(contest.risk, fitted[-1] if fitted and types else None)
    trial_model = replace(model, risk=contest.trial_risk) if contest.trial_risk else None
    scores = _by_days_observed(contest, fitted[0] if fitted and types else None)
    return contest.report("New-learner churn", rows, model, trial_model, **scores)


def _ladder(
    rows: pl.DataFrame,
    features: Sequence[str],
    types: list[str],
    fitted: list[Sequences],
    settings: ChurnSettings,
    seed: int,
) -> Entrants:
    """The networks are added to `fitted` as they are trained."""

    @cache
    def sequences() -> Sequences:
        fitted.append(Sequences.fit(rows, features, types, settings, seed))
        return fitted[-1]

    others: Entrants = {"random_forest": cache(lambda: Trees.fit(rows, features, seed, FOREST))}
    if settings.network_steps:
        for name in NETWORKS if types else NETWORKS[:-1]:
            others[name] = lambda name=name: Network(sequences(), name)  # type: ignore[misc]
    return tabular_entrants(rows, features, seed, others, extra_trees=False)


def _by_days_observed(contest: Contest, typing: Sequences | None) -> dict[str, pl.DataFrame]:
    if (later := contest.later).is_empty():
        return {}
    happened, days = later["happened"].to_numpy(), later["days_observed"].to_numpy()
    tables = {
        "by_days_observed": pl.DataFrame(
            {"model": name, "days_observed": day, **risk_metrics(happened[days == day], chances[days == day])}
            for name, chances in contest.predictions.items()
            for day in range(1, DAYS + 1)
        )
    }
    if typing:
        tables["type_accuracy"] = (
            later.group_by("days_observed")
            .agg(commonest_share=pl.col("learner_type").unique_counts().max() / pl.len())
            .join(
                later.with_columns(accuracy=pl.col("learner_type") == typing.inferred_types(later))
                .group_by("days_observed")
                .agg(pl.col("accuracy").mean()),
                "days_observed",
            )
            .sort("days_observed")
        )
    return tables
