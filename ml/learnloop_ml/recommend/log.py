"""The feature tables, with learners, items and days as whole numbers."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Tables
from learnloop_ml.recommend.catalogue import Catalogue

ENROLMENTS = {"learner_id": pl.String, "course": pl.String, "starts_on": pl.Date, "ends_on": pl.Date}


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def _numbers(table: pl.DataFrame, key: str, name: str) -> pl.LazyFrame:
    return table.select(key, pl.int_range(pl.len(), dtype=pl.Int32).alias(name)).lazy()


def _numbered(pairs: pl.LazyFrame, learners: pl.DataFrame, catalogue: Catalogue) -> pl.LazyFrame:
    return pairs.join(_numbers(learners, "learner_id", "learner"), on="learner_id").join(
        _numbers(catalogue.items, "content_id", "item"), on="content_id"
    )


@dataclass(frozen=True)
class Log:
    """A learner's or an item's number is its row in `learners` or in the catalogue."""

    learners: pl.DataFrame
    catalogue: Catalogue
    enrolments: pl.DataFrame
    """`learner`, `starts_on`, `ends_on`, and the `number` of the course, which is empty if it has no items."""
    item_days: pl.DataFrame
    launch_days: pl.LazyFrame
    """Every day on which a learner launched an item. It is the largest table, so only the days needed are read."""
    learner: np.ndarray
    """This and the next three describe first launches, by learner and then in order of time."""
    item: np.ndarray
    day: np.ndarray
    step: np.ndarray
    """Counts up through the log. Launches that a learner made at one moment, or on one bare date, share a step."""

    @classmethod
    def read(cls, tables: Tables, as_of: date) -> Self:
        catalogue = Catalogue.read(tables["content_offers"], tables.get("course_items"))
        learners = tables["learners"].select("learner_id", "program", pl.col("signed_up_on").cast(pl.Int32))
        births = tables.get("learner_births", pl.LazyFrame(schema={"learner_id": pl.String, "born_on": pl.Date}))
        known = learners.join(births, on="learner_id", how="left").sort("learner_id").collect()
        enrolments = (
            tables.get("learner_courses", pl.LazyFrame(schema=ENROLMENTS))
            .join(_numbers(known, "learner_id", "learner"), on="learner_id")
            .join(catalogue.courses.lazy(), on="course", how="left")
            .select("learner", "number", pl.col("starts_on", "ends_on").cast(pl.Int32))
            .collect()
        )
        firsts = (
            _numbered(tables["interactions"].filter(pl.col("first_launched_on") < as_of), known, catalogue)
            .select("learner", "item", moment="first_launched_at", day=pl.col("first_launched_on").cast(pl.Int32))
            .sort("learner", "moment", "item")
            .select("learner", "item", "day", step=pl.struct("learner", "moment").rle_id().cast(pl.Int32))
            .collect()
        )
        if firsts.is_empty():
            raise NotEnoughData("it needs a launches table with a launch before the as-of day")
        item_days = (
            tables["content_days"]
            .join(_numbers(catalogue.items, "content_id", "item"), on="content_id")
            .select("item", pl.col("day").cast(pl.Int32), "launches", "learners", "minutes")
            .sort("item", "day")
            .collect()
        )
        columns = (column.to_numpy() for column in firsts)
        return cls(known, catalogue, enrolments, item_days, tables["launch_days"], *columns)

    @property
    def shape(self) -> tuple[int, int]:
        return self.learners.height, self.catalogue.items.height

    @cached_property
    def signed_up_on(self) -> np.ndarray:
        return self.learners["signed_up_on"].to_numpy()

    @cached_property
    def program(self) -> np.ndarray:
        """Each learner's program as a number from 1, or 0 for none."""
        return self.learners["program"].rank("dense").fill_null(0).cast(pl.Int32).to_numpy()

    def ages_on(self, day: int) -> np.ndarray:
        """Each learner's age in whole years, or NaN."""
        today, born = pl.lit(day, pl.Date), pl.col("born_on")
        is_before_birthday = today.dt.strftime("%m%d") < born.dt.strftime("%m%d")
        years = today.dt.year() - born.dt.year() - is_before_birthday.cast(pl.Int32)
        return self.learners.select(years.cast(pl.Float64)).to_series().to_numpy()

    def enrolled_on(self, day: int) -> csr_array:
        """Learners by the courses that they are in on this morning."""
        is_current = (pl.col("starts_on") < day) & (pl.col("ends_on").fill_null(day + 1) > day)
        current = self.enrolments.filter(is_current).select("learner", "number").drop_nulls().unique()
        places = current["learner"].to_numpy(), current["number"].to_numpy()
        return csr_array((np.ones(current.height), places), shape=(self.shape[0], self.catalogue.courses.height))

    def launches_between(self, start: int, end: int) -> pl.DataFrame:
        """The learner, item and day of first launches and repeats alike."""
        days = self.launch_days.filter(pl.col("day").is_between(pl.lit(start, pl.Date), pl.lit(end - 1, pl.Date)))
        numbered = _numbered(days, self.learners, self.catalogue)
        return numbered.select("learner", "item", pl.col("day").cast(pl.Int32)).sort("learner", "item", "day").collect()

    def wanted(self, start: int, end: int) -> csr_array:
        """What learners known on the morning of `start` first launched before `end`, of the items then on offer."""
        is_known = self.signed_up_on < start
        is_known[self.learner[self.day < start]] = True
        rows = np.flatnonzero((self.day >= start) & (self.day < end))
        rows = rows[is_known[self.learner[rows]] & self.catalogue.offered(start)[self.item[rows]]]
        return csr_array((np.ones(len(rows), np.float32), (self.learner[rows], self.item[rows])), shape=self.shape)
