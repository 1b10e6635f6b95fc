"""How an area declares its work. Each `Fit` and `Step` becomes a Dagster asset."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Self
from zoneinfo import ZoneInfo

import polars as pl

from learnloop.charts import Chart
from learnloop.findings import Topic
from learnloop.home import models
from learnloop.home.manifest import InputManifest
from learnloop.home.status import absence_reason
from learnloop.home.store import Store
from learnloop.settings import Settings
from learnloop.util.frames import scan
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult, Model

COMMON_COLUMNS = {
    "learner_id": "The learner's id, as the input writes it.",
    "content_id": "The item's id, as the input writes it.",
    "cohort": "The month of sign-up, as YYYY-MM. `all` pools them.",
    "day": "A morning. The row holds only what was known before this day.",
    "as_of": "The run's as-of day. The row holds only what was known before it.",
}


@dataclass(frozen=True)
class Inputs(Mapping[str, pl.LazyFrame]):
    """The published tables and models that a step declared, by name. Tables come sorted by their grain."""

    store: Store
    settings: Settings
    """Only those that the step declared."""
    grains: Mapping[str, Sequence[str]]
    """Every name that the step reads, with its grain; a model has none."""
    cohorts: Sequence[str] | None = None
    """The cohorts being built, in a step that is partitioned."""
    optional: Collection[str] = ()
    """The names that count as absent if the step that makes them failed."""
    by_clock: bool = False
    previous_model: Callable[[], Model | None] = lambda: None
    """In a fit, gives the model that last served its question for an as-of day no later than this one."""

    @property
    def manifest(self) -> InputManifest:
        return self.store.manifest

    @property
    def as_of(self) -> date:
        return self.manifest.as_of

    @property
    def today(self) -> date:
        """The clock's day in a scheduled run, and otherwise the as-of day."""
        return datetime.now(ZoneInfo(self.settings.timezone)).date() if self.by_clock else self.as_of

    def __getitem__(self, name: str) -> pl.LazyFrame:
        grain = self.grains[name]
        self._require(name)
        if not (files := self.store.files(name, self.cohorts)):
            raise NotEnoughData(absence_reason(self.store.home, name))
        # Every output has this column, which would collide in a join of two.
        return scan(*files).drop("as_of", strict=False).sort(grain)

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
        """The model that serves. Raises NotEnoughData, with the fit's reason, where the fit was skipped."""
        if name not in self.grains:
            raise KeyError(name)
        self._require(name)
        self.store.files(name)
        if (model := models.served_model(self.store.home, name)) is None:
            raise NotEnoughData(absence_reason(self.store.home, name))
        return model

    def predict(self, name: str) -> dict[str, pl.DataFrame]:
        home = self.store.home
        key = models.predictions_key(home, self.store.versions.inputs(name), models.served_version(home, name))
        return models.predict(self.model(name), name, key, self, self.as_of)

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
    run: Callable[[Inputs], FitResult]
    charts: Callable[[FitResult], list[Chart]]
    optional_reads: Sequence[str] = ()
    """What another area provides and this one can do without."""
    settings: Sequence[str] = ()
    """The sections and dotted names that it reads, beside `seed` and `timezone`. A change retires its champion."""
    ignores: Sequence[str] = ()
    """Those of `settings` that do not change the fit, such as a discount rate. They may have a `*`."""
    takes_own_features: bool = False
    """It also reads `own_features`, where a team's dbt project has any."""


@dataclass(frozen=True)
class Table:
    """A table that a step writes. It is published only if its grain is unique and its probabilities lie in [0, 1]."""

    name: str
    description: str
    grain: Sequence[str]
    probabilities: Sequence[str] = ()
    is_output: bool = True
    """False keeps a working table among the features."""
    has_csv: bool = field(default=False, kw_only=True)
    """The output is also written as `NAME.csv`, safe to open in a spreadsheet. Its columns must be flat."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """What each column means. Those of COMMON_COLUMNS go without saying."""
    warning_check: tuple[str, str] = (
        "is_steady",
        "Its scores have not drifted since the last run, and its step has no warning.",
    )
    """The name and description of the check that its step's warnings fail."""

    @property
    def descriptions(self) -> dict[str, str]:
        return {**COMMON_COLUMNS, **self.columns}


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
    settings: Sequence[str] = ()
    """The sections and dotted names that it reads, beside `seed` and `timezone`."""
    takes_own_features: bool = False
    """It also reads `own_features`, where a team's dbt project has any."""
    reads_home: bool = False
    """It also reads the clock, or records such as the send ledger, so it runs even when its version is unchanged."""


@dataclass(frozen=True)
class Need:
    """Something that the input must have."""

    words: str
    """It follows "it needs"."""
    is_met: Callable[[InputManifest], bool]

    @classmethod
    def table(cls, name: str) -> Self:
        return cls(name, lambda manifest: manifest.rows[name] > 0)

    @classmethod
    def column(cls, name: str) -> Self:
        """`name` is written `table.column`."""
        return cls(name, lambda manifest: name in manifest.supplied_columns)


CONTRACTS = Need.table("contracts")
ACTIVITY = Need("sessions or launches", lambda manifest: manifest.has_activity)


@dataclass(frozen=True)
class Area:
    """A part of the product. It gets a Dagster group, a choice of `--only`, lines in `check` and a report section."""

    title: str
    place: int
    """Areas are shown from the lowest number up."""
    steps: Sequence[Fit | Step]
    needs: Mapping[str, Sequence[Need]] = field(default_factory=dict)
    """What each of its answers needs. A fit may still find too few cases, and then says so."""
    topics: Sequence[Topic] = ()
    """Its sections of the report. The charts of its steps go to the diagnostics page."""
    leading_steps: Sequence[str] = ()
    """Their charts open its diagnostics, in this order."""
    is_backtested: bool = True
