"""Learner types from the first 14 days, and the moves between them in later fortnights."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Candidate, FitResult, Tables
from learnloop_ml.core.samples import at_most, sample_notes
from learnloop_ml.core.threads import in_threads, one_blas_thread
from learnloop_ml.segments.clustering import Clustering
from learnloop_ml.segments.fortnights import DAYS, Fortnight
from learnloop_ml.segments.naming import TypeName, matched_names, name_types
from learnloop_ml.segments.outcomes import type_summary
from learnloop_ml.segments.settings import SegmentsSettings
from learnloop_ml.segments.words import INACTIVE, NO_SHOWS

MIN_LEARNERS = 50


@dataclass(frozen=True)
class TypeModel:
    series: list[str]
    clustering: Clustering
    names: list[TypeName]
    fortnights: int

    def memberships(self, fortnight: Fortnight) -> np.ndarray:
        return self.clustering.memberships(fortnight.shapes(self.series))

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        """A later fortnight gets the type of the new learners that it resembles, or `Inactive`."""
        learners = _typeable(tables).with_columns(fortnights=(as_of - pl.col("signed_up_on")).dt.total_days() // DAYS)
        first, *later = (
            self._assign(tables, learners.filter(pl.col("fortnights") >= number)["learner_id"], number)
            for number in range(1, self.fortnights + 1)
        )
        history = pl.concat(each.drop("memberships") for each in [first, *later])
        types = first.drop("fortnight").hstack(learners.select("has_churned"))
        return {
            "learner_types": types,
            "learner_type_history": history,
            "type_summary": type_summary(types, tables),
            "type_moves": _moves(history),
        }

    def _assign(self, tables: Tables, learner_ids: pl.Series, number: int) -> pl.DataFrame:
        names = [*(each.name for each in self.names), NO_SHOWS if number == 1 else INACTIVE]

        def assign(fortnight: Fortnight) -> pl.DataFrame:
            active_days = fortnight.series("active").sum(axis=1)
            came = active_days[:, None] > 0
            memberships = np.hstack([self.memberships(fortnight) * came, ~came]).astype(np.float32)
            return pl.DataFrame({"learner_type": pl.Series(names).gather(memberships.argmax(axis=1))}).with_columns(
                active_days=active_days.astype(np.int32),
                memberships=pl.DataFrame(dict(zip(names, memberships.T, strict=True))).to_struct(),
            )

        parts = in_threads(assign, Fortnight.read(tables["new_learner_days"], learner_ids, number).chunks())
        return learner_ids.to_frame().with_columns(fortnight=pl.lit(number)).hstack(pl.concat(parts))


def fit_types(
    tables: Tables, settings: SegmentsSettings, seed: int = 0, previous: TypeModel | None = None
) -> FitResult:
    """Cluster those who came in their first 14 days. Types that match those of `previous` keep their names.

    `tables` has `new_learner_days` and `new_learner_labels`; the model's summary also reads `new_learner_outcomes`.
    """
    active = tables["new_learner_days"].filter(pl.col("day_number") <= DAYS, pl.col("active") > 0).select("learner_id")
    came = _typeable(tables).join(active.collect(), "learner_id", "semi", maintain_order="left")
    learner_ids = at_most(came, settings.max_learners, seed)["learner_id"]
    if len(learner_ids) < MIN_LEARNERS:
        raise NotEnoughData(
            f"it needs sessions or launches, and {MIN_LEARNERS} learners who came in a first fortnight that is over"
        )
    fortnight = Fortnight.read(tables["new_learner_days"], learner_ids)
    series = _informative(fortnight)
    shapes = list(fortnight.shapes(series))
    with one_blas_thread():
        clustering = Clustering.fit(shapes, settings.max_types, seed, settings.min_types)

    labels = clustering.memberships(shapes).argmax(axis=1)
    members = labels == np.arange(len(clustering.combined.centres))[:, None]
    shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
    profiles = {name: shares @ fortnight.series(name) for name in series}
    kept = {}
    if previous:
        old_labels = previous.memberships(fortnight).argmax(axis=1)
        kept = matched_names(labels, old_labels, previous.names, profiles["active"].sum(axis=1))
    names = name_types(profiles, kept)

    silhouettes = clustering.combined.silhouettes
    return FitResult(
        TypeModel(series, clustering, names, settings.fortnights),
        metric="silhouette",
        higher_is_better=True,
        candidates=[Candidate(f"{count}_types", {"silhouette": value}) for count, value in silhouettes.items()],
        winner=f"{max(silhouettes, key=silhouettes.__getitem__)}_types",
        baseline=None,
        parameters={"learners": len(learner_ids)}
        | {
            f"clusters_{name}": len(step.clusters.centres)
            for name, step in zip(series, clustering.by_series, strict=True)
        },
        tables={
            "type_profiles": pl.DataFrame(
                {"learner_type": each.name, "series": name, "day_number": day + 1, "mean": profile[number, day]}
                for number, each in enumerate(names)
                for name, profile in profiles.items()
                for day in range(DAYS)
            )
        },
        notes=sample_notes("The clustering", len(learner_ids), len(came), "learners", "segments.max_learners"),
    )


def _typeable(tables: Tables) -> pl.DataFrame:
    return tables["new_learner_labels"].drop_nulls("has_churned").collect()


def _informative(fortnight: Fortnight) -> list[str]:
    """Without the series that the logs lack, and those that only repeat another."""
    distinct = {fortnight.series("active").tobytes(): "active"}
    for name in fortnight.names:
        if (values := fortnight.series(name)).any():
            distinct.setdefault(values.tobytes(), name)
    return list(distinct.values())


def _moves(history: pl.DataFrame) -> pl.DataFrame:
    before = history.select("learner_id", pl.col("fortnight") + 1, from_type="learner_type")
    return (
        history.join(before, ["learner_id", "fortnight"])
        .group_by("fortnight", "from_type", to_type="learner_type")
        .agg(learners=pl.len())
        .with_columns(share=pl.col("learners") / pl.col("learners").sum().over("fortnight", "from_type"))
        .sort("fortnight", "from_type", "to_type")
    )
