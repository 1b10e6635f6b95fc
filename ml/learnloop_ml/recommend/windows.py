"""The temporal split: scorers see what came before a window, and the window says what was wanted."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from learnloop_ml.core.threads import in_threads, one_blas_thread
from learnloop_ml.recommend.candidates import Candidates
from learnloop_ml.recommend.ensemble import Ensemble
from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.log import Log

LENGTHS = (14, 30, 60, 90, 180)
ENOUGH_LEARNERS = 300
TEST_LEARNERS = 2000
FEWEST_TRAINING_WINDOWS = 4
MOST_WINDOWS = 16


@dataclass(frozen=True)
class Window:
    """A sample of the learners who launched something new from `start` on, as they stood that morning."""

    start: int
    learners: np.ndarray
    is_cold: np.ndarray
    offered: np.ndarray
    candidates: Candidates
    wanted: csr_array


def _wanting(wanted: csr_array) -> np.ndarray:
    return np.flatnonzero(np.diff(wanted.indptr))


def window_length(log: Log, today: int) -> int:
    """The shortest window in which enough learners launch something new, and at most a quarter of the log."""
    longest = max((today - int(log.day.min())) // 4, 1)
    lengths = [length for length in LENGTHS if length <= longest] or [longest]
    counts = np.array([len(_wanting(log.wanted(today - length, today))) for length in lengths])
    return lengths[int(np.argmax(counts >= min(ENOUGH_LEARNERS, 0.8 * counts.max())))]


def open_window(log: Log, start: int, length: int, most_learners: int, seed: int) -> Window | None:
    wanted = log.wanted(start, start + length)
    learners = np.sort(np.random.default_rng([seed, abs(start)]).permutation(_wanting(wanted))[:most_learners])
    if not len(learners):
        return None
    history = History(log, start, length, seed)
    candidates = Ensemble(history).candidates(learners)
    return Window(start, learners, history.counts[learners] == 0, history.offered, candidates, wanted[learners])


def split(log: Log, today: int, length: int, training_learners: int, seed: int) -> tuple[list[Window], list[Window]]:
    """Training windows and held-out ones, newest first. Each overlaps the next by half, but no day is in both lists.

    Either list grows back in time until it holds enough learners, and the held-out one takes at most half the days.
    """
    starts = range(today - length, int(log.day.min()), -max(length // 2, 1))[:MOST_WINDOWS]
    held_out: list[Window] = []
    for start in starts[: max(len(starts) // 2, 1)]:
        if learners_in(held_out) < ENOUGH_LEARNERS and (window := open_window(log, start, length, TEST_LEARNERS, seed)):
            held_out.append(window)

    # How many learners each window gives is known beforehand, so the windows can be opened side by side.
    sizes: dict[int, int] = {}
    for start in starts:
        room = min(training_learners - sum(sizes.values()), training_learners // FEWEST_TRAINING_WINDOWS)
        if held_out and start + length <= held_out[-1].start and room > 0:
            sizes[start] = min(room, len(_wanting(log.wanted(start, start + length))))
    with one_blas_thread():
        opened = in_threads(lambda start: open_window(log, start, length, sizes[start], seed), sizes)
    training = [window for window in opened if window]
    return training, held_out


def learners_in(windows: list[Window]) -> int:
    return sum(len(window.learners) for window in windows)
