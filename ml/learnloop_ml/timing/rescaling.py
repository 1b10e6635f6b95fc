"""Time rescaling: measured in a true model's expected events, the gaps between events are unit exponential."""

import numpy as np

from learnloop_ml.timing.hawkes import Hawkes
from learnloop_ml.timing.histories import Histories
from learnloop_ml.timing.likelihood import trace

LEVELS = np.arange(1, 50) / 50


def rescaled_shares(process: Hawkes, histories: Histories, seed: int = 0) -> np.ndarray:
    """The share of gaps below each of the exponential's quantiles `LEVELS`. A true model returns `LEVELS`.

    Each history ends in an unfinished gap, which is likely to be long, so the shares are Kaplan-Meier estimates.
    """
    rng = np.random.default_rng(seed)
    parts = [_gaps(process, histories, row, rng) for row in range(len(histories))]
    gaps, is_finished = np.concatenate(parts), np.ones(sum(map(len, parts)))
    is_finished[np.cumsum([len(part) for part in parts]) - 1] = 0
    order = np.argsort(gaps)
    survival = np.cumprod(np.append(1, 1 - is_finished[order] / np.arange(len(gaps), 0, -1)))
    return 1 - survival[np.searchsorted(gaps[order], -np.log1p(-LEVELS))]


def _gaps(process: Hawkes, histories: Histories, row: int, rng: np.random.Generator) -> np.ndarray:
    times, end = histories.times[histories.starts[row] : histories.stops[row]], histories.ends[row]
    base, echo = process.base_rate[row], np.empty(1)
    expected, rates = base * np.append(times, end), np.full(len(times), base)
    for branching, decay in zip(process.branching[row], process.decays[row], strict=True):
        excitation = trace(times, end, np.ones(1), np.array([decay]), histories.is_daily, echo)
        echoes = np.append(excitation / (np.expm1(decay) if histories.is_daily else decay), echo)
        expected += branching * (np.arange(len(times) + 1) - echoes)
        rates += branching * excitation
    gaps = np.diff(expected, prepend=0)
    if histories.is_daily:
        # A gap ends with the day's first arrival, whose place in the day is drawn from the model.
        gaps[:-1] -= rates + np.log1p(rng.random(len(times)) * np.expm1(-rates))
    return gaps[1:] if len(times) and times[0] == 0 else gaps
