"""How far learners differ in the strength of habit.

A learner's log-odds hold habit's curves times a multiplier m ~ N(1, s²). Their log likelihood, with the learner effect
summed out, is close to a parabola around m = 1, with gradient g and information I. So m can be summed out as well:

    log L(s) = Σ (s²g² / (1 + s²I) - log(1 + s²I)) / 2, and E[m] = 1 + s²g / (1 + s²I).
"""

import numpy as np
import polars as pl

from learnloop_ml.core.threads import in_threads
from learnloop_ml.habits.daily import DAYS_AT_ONCE, DailyEquation
from learnloop_ml.habits.posterior import BAND
from learnloop_ml.habits.rows import in_chunks
from learnloop_ml.habits.strength import habit_strength

SPREADS = np.linspace(0, 1.5, 151)
NUDGE = 0.1


def habit_spread(session: DailyEquation, days: pl.DataFrame) -> tuple[list[float], float]:
    """The estimate of s with its 90% likelihood interval, and the mean habit strength, about which m turns."""
    centre = float(habit_strength(session, days).to_numpy().mean())
    _, gradient, information = _parabolas(session, days, centre)
    widening = 1 + SPREADS[:, None] ** 2 * information
    profile = (SPREADS[:, None] ** 2 * gradient**2 / widening - np.log(widening)).sum(axis=1) / 2
    plausible = SPREADS[profile >= profile.max() - BAND**2 / 2]
    return [float(SPREADS[profile.argmax()]), float(plausible[0]), float(plausible[-1])], centre


def habit_multipliers(session: DailyEquation, days: pl.DataFrame, spread: float, centre: float) -> pl.DataFrame:
    """Each `learner` of `days` with their expected `habit_multiplier`."""
    learners, gradient, information = _parabolas(session, days, centre)
    expected = 1 + spread**2 * gradient / (1 + spread**2 * information)
    return pl.DataFrame({"learner": learners, "habit_multiplier": expected.clip(0)})


def _parabolas(session: DailyEquation, days: pl.DataFrame, centre: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The learners, and each one's gradient and information in m, by central differences."""

    def log_likelihoods(part: pl.DataFrame) -> np.ndarray:
        likelihood = session.likelihood(part)
        strength, learner = habit_strength(session, part).to_numpy() - centre, part["learner"].rle_id().to_numpy()
        probabilities = (likelihood.follow(session.posterior.mean, step * strength)[0] for step in (-NUDGE, 0, NUDGE))
        return np.array([np.bincount(learner, np.log(each)) for each in probabilities])

    days = days.drop_nulls(session.outcome)
    weaker, usual, stronger = np.hstack(in_threads(log_likelihoods, in_chunks(days, DAYS_AT_ONCE)))
    information = np.maximum(2 * usual - weaker - stronger, 0) / NUDGE**2
    return days["learner"].unique(maintain_order=True).to_numpy(), (stronger - weaker) / (2 * NUDGE), information
