"""The daily Hawkes process as a feature of other models: a day's values depend on earlier days alone."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Tables
from learnloop_ml.core.threads import in_threads
from learnloop_ml.timing.hawkes import Pooled
from learnloop_ml.timing.histories import EventLog

FIRST_REFIT_AT_EVENTS = 250
EVENTS_PER_FIT = 20_000
COLUMNS = ["hawkes_p_return", "hawkes_base_rate", "hawkes_excitation"]
NO_ACTIVITY = "it needs sessions or launches"


@dataclass(frozen=True)
class Anchored:
    """Pooled daily processes, each fitted on the log before its anchor and used until the next.

    An anchor falls on each morning by which the log has doubled, so later data never moves an earlier one.
    """

    anchors: list[date]
    fits: list[Pooled]

    @classmethod
    def fit(cls, log: EventLog, seed: int) -> Self:
        doublings = (pl.col("events").cum_sum() / FIRST_REFIT_AT_EVENTS).log(2).floor().clip(-1)
        doubled = log.events_by_day.filter(doublings > doublings.shift(fill_value=-1))
        anchors = [log.events_by_day["day"][0], *doubled["day"].dt.offset_by("1d")]
        pasts = (log.before(log.known_before(anchor)) for anchor in anchors)
        return cls(anchors, in_threads(Pooled.fit, (past[past.sample(EVENTS_PER_FIT, seed)] for past in pasts)))

    def features(self, log: EventLog, rows: pl.DataFrame) -> pl.DataFrame:
        """`rows` with the chance of activity within 7 days, the base rate a day, and the excitation of those days."""
        histories, values = log.before(rows), np.empty((len(rows), len(COLUMNS)), dtype=np.float32)
        in_force = np.maximum(pl.Series(self.anchors).search_sorted(rows["day"], "right").to_numpy(), 1) - 1
        for anchor in np.unique(in_force):
            state = self.fits[anchor].state(histories[in_force == anchor])
            values[in_force == anchor] = np.c_[state.p_return(7), state.process.base_rate, state.excitation(7)]
        return rows.with_columns(**dict(zip(COLUMNS, values.T, strict=True)))


def daily_log(tables: Tables) -> EventLog:
    log = EventLog(tables["active_days"])
    if log.learners.is_empty():
        raise NotEnoughData(NO_ACTIVITY)
    return log


def timing_snapshots(tables: Tables, seed: int = 0) -> pl.DataFrame:
    """The features for each row of `learner_snapshots` with earlier activity."""
    log = daily_log(tables)
    rows = tables["learner_snapshots"].filter(pl.col("past_active_days") > 0).select("learner_id", "day").collect()
    return Anchored.fit(log, seed).features(log, rows)
