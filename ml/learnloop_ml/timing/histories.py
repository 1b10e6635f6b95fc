"""Learners' event times, laid out for the Hawkes kernels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

MICROSECONDS_A_DAY = 86_400e6
DAYS_IN_KEY = 1 << 24


@dataclass(frozen=True)
class Histories:
    """History `i` is `times[starts[i]:stops[i]]`, watched from 0 to `ends[i]`. Times are in days.

    An event at 0 is what opened the history: it excites later events, but is not itself counted as evidence.
    With `is_daily`, times are whole numbers, and an event at t means activity at some time in (t - 1, t].
    """

    times: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    ends: np.ndarray
    is_daily: bool = False

    @classmethod
    def of(cls, events: Iterable[ArrayLike], ends: ArrayLike, is_daily: bool = False) -> Self:
        """One history per list of times. Equal times count once, because ties make the likelihood unbounded."""
        distinct = [np.unique(np.asarray(times, dtype=float)) for times in events]
        counts = np.array([len(times) for times in distinct], dtype=np.int64)
        times, until = np.concatenate([np.empty(0), *distinct]), np.full(len(counts), ends, dtype=float)
        if not np.all((times >= 0) & (times <= np.repeat(until, counts))):
            raise ValueError("every event must lie between 0 and the end of its history")
        return cls(times, counts.cumsum() - counts, counts.cumsum(), until, is_daily)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        return replace(self, starts=self.starts[which], stops=self.stops[which], ends=self.ends[which])

    @property
    def counts(self) -> np.ndarray:
        return self.stops - self.starts

    def sample(self, events: int, seed: int) -> np.ndarray:
        """The positions of a random set of histories that hold about this many events."""
        order = np.random.default_rng(seed).permutation(len(self))
        return np.sort(order[: np.searchsorted(self.counts[order].cumsum(), events) + 1])


class EventLog:
    """Every learner's events, from which the history before any day can be cut without copying."""

    def __init__(self, events: pl.LazyFrame, timezone: str | None = None) -> None:
        """`events` has `learner_id` and `day`. Given the zone of those days, the UTC times in `started_at` are used."""
        self.timezone = timezone
        time = pl.col("started_at").dt.epoch("us") / MICROSECONDS_A_DAY if timezone else pl.col("day").to_physical() + 1
        learner = pl.col("learner_id").rle_id().cast(pl.Int64)
        ordered = (
            events.select("learner_id", "day", time=time.cast(pl.Float64))
            .sort("learner_id", "time")
            .with_columns(learner=learner)
            .filter(pl.col("learner").diff().ne_missing(0) | pl.col("time").diff().ne(0))
            .with_row_index("start")
            .collect()
        )
        self.learners = ordered.filter(pl.col("learner").diff().ne_missing(0)).rename({"day": "first_day"})
        self.events_by_day = ordered.group_by("day").len("events").sort("day")
        self._times = ordered["time"].to_numpy() - self.learners["time"].to_numpy()[ordered["learner"].to_numpy()]
        self._keys = ordered.select(_key()).to_series().to_numpy()

    def known_before(self, day: date) -> pl.DataFrame:
        """A row of `learner_id` and `day` for each learner with an event before that day."""
        return self.learners.filter(pl.col("first_day") < day).select("learner_id", day=pl.lit(day, pl.Date))

    def before(self, rows: pl.DataFrame) -> Histories:
        """For each `learner_id` and `day`, the history from the first event, which must be earlier, to that morning."""
        morning = pl.col("day").to_physical()
        if self.timezone:
            # Noon exists on every day, whereas a change of clocks can skip midnight.
            noon = (pl.col("day").cast(pl.Datetime) + pl.duration(hours=12)).dt.replace_time_zone(self.timezone)
            morning = noon.dt.epoch("us") / MICROSECONDS_A_DAY - 0.5
        found = (
            rows.select("learner_id", "day")
            .join(self.learners, on="learner_id", how="left", maintain_order="left")
            .select("start", key=_key(), end=morning - pl.col("time"))
        )
        stops = np.searchsorted(self._keys, found["key"].to_numpy())
        ends = np.maximum(found["end"].to_numpy(), self._times[stops - 1])
        return Histories(self._times, found["start"].to_numpy().astype(np.int64), stops, ends, not self.timezone)


def _key() -> pl.Expr:
    return pl.col("learner") * DAYS_IN_KEY + pl.col("day").to_physical()
