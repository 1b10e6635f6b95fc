"""How an area answers a reader's questions. Each `Topic` becomes a section of the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from learnloop.charts import Chart
from learnloop.home.reader import currency_of, reader
from learnloop.home.status import absence_reason, read_status
from learnloop.home.store import Store
from learnloop.settings import Settings
from learnloop.util.wording import money, words
from learnloop_ml.core.errors import NotEnoughData

FEWEST_LEARNERS = 5
"""A smaller group gets no figure of its own, which would be noise and might point to a person."""


class Published:
    """The last run's tables, as a topic reads them."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self.get = store, reader(store)
        self.as_of, self.settings = store.manifest.as_of, settings

    def __getitem__(self, name: str) -> pl.LazyFrame:
        """Raises NotEnoughData, with the reason, for a table that is not there."""
        if (table := self.get(name)) is not None:
            return table
        if self._store.is_ready(name):
            raise NotEnoughData(absence_reason(self._store.home, name))
        raise NotEnoughData(f"the last run did not make the table of {words(name)}")

    @cached_property
    def currency(self) -> str | None:
        return currency_of(self.get)

    @cached_property
    def has_payments(self) -> bool:
        terms = self.get("contract_terms")
        return terms is not None and bool(terms.select((pl.col("price") > 0).any()).collect().item())

    @cached_property
    def members(self) -> str:
        """What to call those with a contract. A school's fixed terms are not subscriptions."""
        spells = self.get("spells")
        renews = spells is not None and spells.select(pl.col("renews").any()).collect().item()
        return "subscribers" if renews else "enrolled learners"

    def money(self, amount: float) -> str:
        return money(amount, self.currency)

    def track_record(self, fit: str, simple_rule: str) -> str:
        """How far a model can be trusted, in a sentence. `simple_rule` is its baseline in plain words."""
        status = read_status(self._store.home, fit)
        comparison = status.comparison if status and status.describes(self._store) else None
        if comparison is None or comparison.beats_baseline is None:
            return "There are too few later cases to test the model on, so take its figures as rough."
        outcome = "did clearly better" if comparison.beats_baseline else "did not do clearly better"
        return f"Tested on later days that it had not seen, the model {outcome} than {simple_rule}."

    def gain_over_baseline(self, fit: str) -> float | None:
        """The model's score as a multiple of its baseline's, where higher is better and the lead is clear."""
        status = read_status(self._store.home, fit)
        result = status.comparison if status and status.describes(self._store) else None
        if result and result.beats_baseline and result.higher_is_better and result.score and result.baseline_score:
            return result.score / result.baseline_score
        return None


@dataclass(frozen=True)
class Headline:
    title: str
    value: str
    detail: str


@dataclass(frozen=True)
class Finding:
    """All of it is plain text about groups of learners, and never about one."""

    sentence: str
    """The answer, with its direction, size and certainty."""
    details: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    """Three at most."""
    table: Sequence[dict[str, str]] = ()
    """Rows by their column's title."""
    headlines: Sequence[Headline] = ()
    changes: Sequence[str] = ()
    """For "What changed", so only what chance does not explain."""
    actions: Sequence[str] = ()
    """For "What to do"."""


@dataclass(frozen=True)
class Topic:
    title: str
    place: int
    """Topics are shown from the lowest number up."""
    find: Callable[[Published], Finding]
    """It raises NotEnoughData where the data cannot answer. Any other error fails the report's step."""
    place_without_payments: int | None = None
