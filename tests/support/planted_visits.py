"""Histories drawn from known Hawkes processes, to check fits against."""

import numpy as np
from numpy.typing import ArrayLike

from learnloop_ml.timing.hawkes import Hawkes
from learnloop_ml.timing.histories import Histories


def draw_histories(process: Hawkes, ends: ArrayLike, seed: int = 0, is_daily: bool = False) -> Histories:
    """One history per process, a generation at a time: each event has Poisson(n) children at exponential delays."""
    rng, until = np.random.default_rng(seed), np.full(len(process.base_rate), ends, dtype=float)
    histories = []
    for base, branching, decays, end in zip(process.base_rate, process.branching, process.decays, until, strict=True):
        events, born = np.empty(0), rng.uniform(0, end, rng.poisson(base * end))
        while len(born):
            # In the daily form an active day excites once, from its end, however many arrivals it had.
            parents = np.setdiff1d(np.ceil(born), events) if is_daily else born
            events = np.append(events, parents)
            children = rng.poisson(branching, (len(parents), len(branching)))
            delays = rng.exponential(np.repeat(np.tile(1 / decays, len(parents)), children.ravel()))
            born = np.repeat(parents, children.sum(axis=1)) + delays
            born = born[born < end]
        histories.append(events)
    return Histories.of(histories, until, is_daily)
