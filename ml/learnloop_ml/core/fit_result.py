"""What a fit hands on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

import polars as pl

from learnloop_ml.core.evidence import Evidence

Tables = Mapping[str, pl.LazyFrame]
Parameters = Mapping[str, str | float | int | bool | None]


class Model(Protocol):
    """A fitted model. It holds population and item parameters only; a learner's state is derived from `tables`."""

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]: ...


@dataclass(frozen=True)
class Candidate:
    """One of the models compared. All candidates of a report use the same metric names on the same later days."""

    name: str
    metrics: Mapping[str, float]
    parameters: Parameters = field(default_factory=dict)


@dataclass(frozen=True)
class Validation:
    """Lets this fit be compared with an older one on validation days, which neither has seen."""

    model: Model
    """The winner as fitted before the held-out days."""
    evaluate: Callable[[Model], float]
    """The report's metric for any such model on those days."""


@dataclass(frozen=True)
class FitResult:
    """The outcome of a fit. Nothing in it names a learner, because all of it goes to MLflow."""

    model: Model
    metric: str
    higher_is_better: bool
    candidates: list[Candidate]
    winner: str
    baseline: str | None
    validation: Validation | None = None
    parameters: Parameters = field(default_factory=dict)
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why each candidate that this question usually has was not compared."""
    evidence: Evidence | None = None
    """From `weigh_evidence`. Without it, no lead over the baseline is claimed."""

    def candidate(self, name: str) -> Candidate:
        return next(candidate for candidate in self.candidates if candidate.name == name)

    def score(self, name: str | None) -> float | None:
        """The candidate's value of the deciding metric, or None where there were no later days to score."""
        return self.candidate(name).metrics.get(self.metric) if name else None
