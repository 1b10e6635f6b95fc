"""The daily series of some learners in one of their fortnights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from learnloop_ml.segments.shapes import shape_parameters

DAYS = 14
CHUNK_LEARNERS = 50_000


@dataclass(frozen=True)
class Fortnight:
    learners: int
    days: pl.DataFrame
    """Sorted by `row`, which is the learner's number. `day_number` counts from 0, and empty days are left out."""

    @classmethod
    def read(cls, days: pl.LazyFrame, learner_ids: pl.Series, number: int = 1) -> Self:
        first_day = 1 + DAYS * (number - 1)
        own = days.filter(
            pl.col("day_number").is_between(first_day, first_day + DAYS - 1),
            pl.col("learner_id").is_in(learner_ids.implode()),
        )
        numbered = own.join(learner_ids.to_frame("learner_id").with_row_index("row").lazy(), "learner_id")
        rows = numbered.drop("learner_id").with_columns(pl.col("day_number") - first_day).sort("row")
        return cls(len(learner_ids), rows.collect())

    @property
    def names(self) -> list[str]:
        return [name for name in self.days.columns if name not in ("row", "day_number")]

    def chunks(self) -> Iterator[Self]:
        """At least one, even of no learners."""
        for first in range(0, max(self.learners, 1), CHUNK_LEARNERS):
            start, end = np.searchsorted(self.days["row"].to_numpy(), [first, first + CHUNK_LEARNERS])
            days = self.days[start:end].with_columns(pl.col("row") - first)
            yield type(self)(min(CHUNK_LEARNERS, self.learners - first), days)

    def series(self, name: str) -> np.ndarray:
        """(learner, day); all zeros for a series that the logs no longer have."""
        values = np.zeros((self.learners, DAYS), np.float32)
        if name in self.names:
            values[self.days["row"].to_numpy(), self.days["day_number"].to_numpy()] = self.days[name].to_numpy()
        return values

    def shapes(self, names: Sequence[str]) -> Iterator[np.ndarray]:
        return (shape_parameters(self.series(name)) for name in names)
