"""Which of this week's sign-ups will be gone in their second week, and what type each seems to be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from learnloop_ml.churn.candidates import Candidates, tabular_candidates
from learnloop_ml.churn.evaluation import risk_metrics
from learnloop_ml.churn.own_features import with_own_features
from learnloop_ml.churn.samples import weighted_sample
from learnloop_ml.churn.scorers import FOREST, Trees
from learnloop_ml.churn.selection import Risk, Selection, select_model
from learnloop_ml.churn.sequences import DAYS, NETWORKS, Network, Sequences, steps_wanted
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult, Tables
from learnloop_ml.core.samples import at_most, sample_notes
from learnloop_ml.core.threads import once


@dataclass(frozen=True)
class NewLearnerModel:
    risk: Risk
    typing: Sequences | None

    def probabilities(self, rows: pl.DataFrame) -> np.ndarray:
        return self.risk.probabilities(rows)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        signed_up_on = pl.col("day") - pl.duration(days="days_observed")
        rows = (
            with_own_features(tables["new_learner_snapshots"], tables)
            .filter(signed_up_on >= as_of - timedelta(DAYS), pl.col("day") <= as_of)
            .collect()
        )
        types = self.typing.inferred_types(rows) if self.typing else pl.lit(None, pl.String)
        today = rows.with_columns(chance=self.probabilities(rows), learner_type=types).filter(day=as_of)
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
        "learner_id",
        label="has_churned",
        outcome="learner_id",
        dated="signed_up_on",
        begins_on=pl.col("signed_up_on") + timedelta(DAYS),
        decided_on=pl.col("signed_up_on") + timedelta(2 * DAYS),
    )
    types: list[str] = []
    if "learner_types" in tables:
        typed = tables["learner_types"].select("learner_id", "learner_type", "memberships").collect()
        labels = labels.join(typed, "learner_id", maintain_order="left")
        # Each type costs a network, so one that nobody has gets none.
        types = [share.name for share in labels["memberships"].struct.unnest() if share.sum() > 0]
    snapshots = with_own_features(tables["new_learner_snapshots"], tables)
    features = [name for name in snapshots.collect_schema() if name not in ("learner_id", "day")]
    rows = snapshots.filter(pl.col("learner_id").is_in(labels["learner_id"].implode())).collect()
    return rows.join(labels, "learner_id", maintain_order="left"), features, types


def fit_new_learners(tables: Tables, settings: ChurnSettings, seed: int = 0) -> FitResult:
    """Compare the whole ladder on the latest sign-ups.

    `tables` has `new_learner_snapshots`, `new_learner_labels` and, for the inferred type, `learner_types`.
    """
    rows, features, types = labelled_rows(tables, settings.max_new_learners, seed)
    fitted: list[Sequences] = []
    selection = select_model(rows, lambda rows: _ladder(rows, features, types, fitted, settings, seed), settings, seed)
    if types and settings.network_steps and not fitted:
        fitted.append(Sequences.fit(rows, features, types, settings, seed))
    model = NewLearnerModel(selection.risk, fitted[-1] if fitted and types else None)
    validation_model = replace(model, risk=selection.validation_risk) if selection.validation_risk else None
    scores = _by_days_observed(selection, fitted[0] if fitted and types else None)
    result = selection.fit_result("New-learner churn", rows, model, validation_model, **scores)
    compared = {candidate.name for candidate in result.candidates}
    left_out = {name: selection.why_not_compared for name in ("random_forest", *NETWORKS) if name not in compared}
    if not settings.network_steps:
        left_out |= dict.fromkeys(NETWORKS, "churn.network_steps is 0")
    elif not types:
        left_out[NETWORKS[-1]] = "it needs learner types"
    notes = result.notes + _limits(tables, rows["learner_id"].n_unique(), bool(fitted), settings)
    return replace(result, left_out={**result.left_out, **left_out}, notes=notes)


def _limits(tables: Tables, learners: int, has_networks: bool, settings: ChurnSettings) -> list[str]:
    """A note for each cap that cut the training short."""
    labelled = tables["new_learner_labels"].select(pl.col("has_churned").count()).collect().item()
    notes = sample_notes("New-learner churn: it", learners, labelled, "learners", "churn.max_new_learners")
    if has_networks and (wanted := steps_wanted(learners)) > settings.network_steps:
        notes.append(
            f"New-learner churn: the LSTMs stopped after {settings.network_steps:,} of {wanted:,} batches. "
            "`churn.network_steps` sets the limit."
        )
    return notes


def _ladder(
    rows: pl.DataFrame,
    features: Sequence[str],
    types: list[str],
    fitted: list[Sequences],
    settings: ChurnSettings,
    seed: int,
) -> Candidates:
    """The networks are added to `fitted` as they are trained."""

    @once
    def sequences() -> Sequences:
        fitted.append(Sequences.fit(rows, features, types, settings, seed))
        return fitted[-1]

    sample = weighted_sample(rows, settings.max_rows, seed, settings.half_life_days)
    others: Candidates = {"random_forest": once(lambda: Trees.fit(sample, features, seed, FOREST))}
    if settings.network_steps:
        for name in NETWORKS if types else NETWORKS[:-1]:
            others[name] = lambda name=name: Network(sequences(), name)  # type: ignore[misc]
    return tabular_candidates(sample, features, seed, others, extra_trees=False)


def _by_days_observed(selection: Selection, typing: Sequences | None) -> dict[str, pl.DataFrame]:
    if (validation := selection.validation).is_empty():
        return {}
    labels, days = validation["label"].to_numpy(), validation["days_observed"].to_numpy()
    tables = {
        "by_days_observed": pl.DataFrame(
            {"model": name, "days_observed": day, **risk_metrics(labels[days == day], probabilities[days == day])}
            for name, probabilities in selection.predictions.items()
            for day in range(1, DAYS + 1)
        )
    }
    if typing:
        tables["type_accuracy"] = (
            validation.group_by("days_observed")
            .agg(commonest_share=pl.col("learner_type").unique_counts().max() / pl.len())
            .join(
                validation.with_columns(accuracy=pl.col("learner_type") == typing.inferred_types(validation))
                .group_by("days_observed")
                .agg(pl.col("accuracy").mean()),
                "days_observed",
            )
            .sort("days_observed")
        )
    return tables
