"""How an area declares its work. Each `Fit` and `Step` becomes a Dagster asset."""

import pickle
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from zoneinfo import ZoneInfo

import polars as pl

from learnloop.charts import Chart
from learnloop.frames import scan
from learnloop.intake.snapshot import Snapshot
from learnloop.service import Service
from learnloop.settings import Settings
from learnloop.status import absence_reason
from learnloop.store import Store
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.report import Model, Report


@dataclass(frozen=True)
class Inputs(Mapping[str, pl.LazyFrame]):
    """The published tables and models that a step declared, by name. Tables come sorted by their grain."""

    store: Store
    snapshot: Snapshot
    settings: Settings
    grains: Mapping[str, Sequence[str]]
    """Every name that the step reads, with its grain; a model has none."""
    cohorts: Sequence[str] | None = None
    """The cohorts being built, in a step that is partitioned."""
    optional: Collection[str] = ()
    """The names that count as absent if the step that makes them failed."""
    by_clock: bool = False

    @property
    def as_of(self) -> date:
        return self.snapshot.as_of

    @property
    def today(self) -> date:
        """The clock's day in a scheduled run, and otherwise the as-of day."""
        return datetime.now(ZoneInfo(self.settings.timezone)).date() if self.by_clock else self.as_of

    def __getitem__(self, name: str) -> pl.LazyFrame:
        grain = self.grains[name]
        self._require(name)
        if not (files := self.store.files(name, self.cohorts)):
            raise NotEnoughData(absence_reason(self.store.home, name))
        return scan(*files).sort(grain)

    def __contains__(self, name: object) -> bool:
        """False for a table that the data could not support."""
        if not (isinstance(name, str) and self.grains.get(name)) or self._has_failed(name):
            return False
        return bool(self.store.files(name, self.cohorts))

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.grains if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def model(self, name: str) -> Model:
        """The model in service. Raises NotEnoughData, with the fit's reason, where the fit was skipped."""
        if name not in self.grains:
            raise KeyError(name)
        self._require(name)
        self.store.files(name)
        path = Service(self.store.home, name).model_file
        if not path.exists():
            raise NotEnoughData(absence_reason(self.store.home, name))
        model: Model = pickle.loads(path.read_bytes())
        return model

    def previous_model(self, name: str) -> Model | None:
        """The model last in service for an as-of day no later than this one. `name` need not be among the reads."""
        return Service(self.store.home, name).previous_model(self.as_of)

    def predict(self, name: str) -> dict[str, pl.DataFrame]:
        return self.model(name).predict(self, self.as_of)

    def _has_failed(self, name: str) -> bool:
        return name in self.optional and not self.store.is_ready(name, self.cohorts)

    def _require(self, name: str) -> None:
        if self._has_failed(name):
            raise NotEnoughData(f"it needs {name}, which is not up to date")


@dataclass(frozen=True)
class Fit:
    """Trains the model that answers one question. `name` names its asset, MLflow experiment and registered model."""

    name: str
    title: str
    description: str
    reads: Sequence[str]
    run: Callable[[Inputs], Report]
    charts: Callable[[Report], list[Chart]]
    optional_reads: Sequence[str] = ()
    """What another area provides and this one can do without."""


@dataclass(frozen=True)
class Table:
    """A table that a step writes. It is published only if its grain is unique and its probabilities lie in [0, 1]."""

    name: str
    description: str
    grain: Sequence[str]
    probabilities: Sequence[str] = ()
    is_output: bool = True
    """False keeps a working table among the features."""


@dataclass(frozen=True)
class Result:
    tables: Mapping[str, pl.DataFrame]
    absent: Mapping[str, str] = field(default_factory=dict)
    """The reason for each declared table that the data cannot support."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What the operator should look into. It fails a check that does not block."""


@dataclass(frozen=True)
class Step:
    """Writes tables from models and other tables. It trains nothing, so it is cheap enough to run every day."""

    name: str
    title: str
    reads: Sequence[str]
    writes: Sequence[Table]
    run: Callable[[Inputs], Result]
    optional_reads: Sequence[str] = ()
    """What another area provides and this one can do without."""
    by_cohort: bool = False
    """Partition the tables by their `cohort` column; the step builds `Inputs.cohorts` in one call."""
