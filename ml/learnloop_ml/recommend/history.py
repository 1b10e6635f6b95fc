"""All that a scorer may know: the log as it stood on one morning."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from learnloop_ml.recommend.log import Log
from learnloop_ml.recommend.neighbours import Neighbours
from learnloop_ml.recommend.products import unit_rows

NEGLIGIBLE = 0.02
"""A launch whose weight has decayed below this is left out, which keeps the matrices short."""


def decay(age: np.ndarray, half_life: float) -> np.ndarray:
    return np.exp2(age.astype(np.float32) / np.float32(-half_life))


class History:
    """`window_days` is the pace of the log, and sets what counts as recent."""

    def __init__(self, log: Log, day: int, window_days: int, seed: int = 0) -> None:
        self.day, self.window_days, self.seed = day, window_days, seed
        self.catalogue, self.program, self.shape = log.catalogue, log.program, log.shape
        self.program_names = log.learners["program"].drop_nulls().unique().sort()
        self.offered = log.catalogue.offered(day)
        self.tenure = day - log.signed_up_on
        self.ages, self.enrolled = log.ages_on(day), log.enrolled_on(day)
        self.has_enrolments = bool((log.enrolments["starts_on"] < day).any())
        self.item_days = log.item_days.filter(pl.col("day") < day)
        learner, item, days = (column.to_numpy() for column in log.launches_between(day - 2 * window_days, day))
        self.activity = csr_array((decay(day - 1 - days, window_days / 3), (learner, item)), shape=self.shape)
        """The days on which each learner launched each item lately, with repeats, fading with their age."""

        past = log.day < day
        self.learner, self.item, self.step = log.learner[past], log.item[past], log.step[past]
        self.age = day - 1 - log.day[past]
        self.counts = np.bincount(self.learner, minlength=self.shape[0])
        self.starts = np.r_[0, self.counts.cumsum()].astype(np.int32)
        self.seen = csr_array((np.ones(len(self.item), np.float32), self.item, self.starts), shape=self.shape)

    def weighted(self, weights: np.ndarray) -> csr_array:
        """Learners by items, with a weight for each first launch."""
        kept = np.flatnonzero(weights >= NEGLIGIBLE)
        starts = np.searchsorted(kept, self.starts).astype(np.int32)
        return csr_array((weights[kept].astype(np.float32), self.item[kept], starts), shape=self.shape)

    def at_last(self, values: np.ndarray) -> np.ndarray:
        """For each first launch, the value at its learner's last one."""
        return values[self.starts[1:][self.learner] - 1]

    def per_item(self, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.item, weights, self.shape[1])

    def daily_total(self, column: str, half_life: float) -> np.ndarray:
        """Each item's launches, learners or minutes, with repeats, decayed by their age."""
        days = self.item_days
        weights = days[column].to_numpy() * decay(self.day - 1 - days["day"].to_numpy(), half_life)
        return np.bincount(days["item"].to_numpy(), weights, self.shape[1])

    @cached_property
    def idle_days(self) -> np.ndarray:
        """Days since each learner last launched something new; infinite if they never have."""
        idle = np.full(self.shape[0], np.inf)
        idle[self.counts > 0] = self.age[self.starts[1:][self.counts > 0] - 1]
        return idle

    @cached_property
    def recent(self) -> csr_array:
        """Each learner's items, fading with the days before their own last launch. Rows sum to 1."""
        return unit_rows(self.weighted(decay(self.age - self.at_last(self.age), self.window_days / 2)))

    @cached_property
    def current(self) -> csr_array:
        """What each learner is working on, new or not. Rows sum to 1, or are empty for one who is away."""
        return unit_rows(self.activity)

    @cached_property
    def latest(self) -> csr_array:
        """Each learner's last few steps, the last counting most. Rows sum to 1."""
        return unit_rows(self.weighted(decay(self.at_last(self.step) - self.step, 1)))

    @cached_property
    def demand(self) -> np.ndarray:
        """Recent first launches of each item on offer, and a little more, so that a new item has a chance."""
        return (self.per_item(decay(self.age, self.window_days)) + 0.1) * self.offered

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.recent, self.most_recent_learners(max(300_000, 20 * self.offered.sum())))

    def most_recent_learners(self, launches: int) -> np.ndarray:
        """The learners last seen, as many as have this many first launches between them."""
        order = np.random.default_rng(self.seed).permutation(np.flatnonzero(self.counts))
        order = order[np.argsort(self.idle_days[order], kind="stable")]
        return np.sort(order[: np.searchsorted(self.counts[order].cumsum(), launches) + 1])
