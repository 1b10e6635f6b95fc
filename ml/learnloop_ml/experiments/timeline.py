"""Totals over any run of days, for many learners at once."""

import numpy as np
import polars as pl

# A key is a learner's number times this, plus a day since 1970. No two learners' days can meet.
STRIDE = 1 << 23


def day_numbers(days: pl.Series) -> np.ndarray:
    return days.to_physical().to_numpy().astype(np.int64)


class Timeline:
    """Looks up `events` (`learner_id`, `day`, numbers) from each row of `spine` (`learner_id`, `assigned_on`)."""

    def __init__(self, events: pl.LazyFrame, spine: pl.DataFrame) -> None:
        learners = spine.select(pl.col("learner_id").unique(maintain_order=True)).with_row_index("learner")
        first_key = pl.col("learner").cast(pl.Int64) * STRIDE
        self._events = (
            events.join(learners.lazy(), on="learner_id")
            .with_columns(key=first_key + pl.col("day").to_physical())
            .drop("learner_id", "learner", "day")
            .sort("key")
            .collect()
        )
        self._keys = self._events["key"].to_numpy()
        numbered = spine.select("learner_id").join(learners, on="learner_id", maintain_order="left")
        self._origins = numbered.select(first_key).to_series().to_numpy() + day_numbers(spine["assigned_on"])

    def _events_before(self, offset: int | np.ndarray) -> np.ndarray:
        return np.searchsorted(self._keys, self._origins + offset)

    def count(self, first: int | np.ndarray, end: int | np.ndarray) -> np.ndarray:
        """The events from day `first` up to but not including `end`, the day of assignment being 0."""
        return self._events_before(end) - self._events_before(first)

    def total(self, column: str, first: int | np.ndarray, end: int | np.ndarray) -> np.ndarray:
        """The sum of a column over those days."""
        values = self._events[column].fill_null(0).to_numpy()
        running = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
        # Rounding removes what the other learners' rows leave in a difference of running sums.
        return np.round(running[self._events_before(end)] - running[self._events_before(first)], 4)

    def days_since_last(self, longest: int) -> np.ndarray:
        """The days from the last event before assignment, up to `longest`."""
        keys = np.concatenate([[-STRIDE], self._keys])
        return np.minimum(self._origins - keys[self._events_before(0)], longest)
