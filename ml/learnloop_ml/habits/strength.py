"""What the curves of the session equation say about habit."""

import numpy as np
import polars as pl

from learnloop_ml.habits.daily import DailyEquation

LONGEST_ABSENCE, LONGEST_RUN, LEVEL, NEAR_HIGHEST = 31, 365, 0.9, 0.9


def habit_strength(session: DailyEquation, states: pl.DataFrame) -> pl.Series:
    """The log-odds that recent use adds, against a learner who came once, long ago. Zero before any use."""

    def total(rows: pl.DataFrame) -> np.ndarray:
        effects = (session.layout.effect(name, rows, session.posterior.mean) for name in rows.columns)
        return np.sum(list(effects), axis=0)

    recent = states.select("usage_stock", "streak", pl.col("recency").clip(upper_bound=LONGEST_ABSENCE))
    lapsed = pl.DataFrame({"usage_stock": [0.0], "streak": 1, "recency": LONGEST_ABSENCE})
    return pl.Series("habit_strength", np.where(states["recency"].is_null(), 0, total(recent) - total(lapsed)))


def daily_run(session: DailyEquation, half_life_days: float) -> pl.DataFrame:
    """The state after each day of unbroken use, until the stock nears the highest in the data, where days are few."""
    days, kept = np.arange(1, LONGEST_RUN + 1), 0.5 ** (1 / half_life_days)
    run = pl.DataFrame({"usage_stock": (1 - kept**days) / (1 - kept), "streak": days})
    highest = next((axis.grid[-1] for axis in session.layout.axes if axis.name == "usage_stock"), 1)
    return run.filter((pl.col("usage_stock") <= NEAR_HIGHEST * highest) | (pl.col("streak") == 1))


def habit_formation(session: DailyEquation, half_life_days: float, seed: int) -> dict[str, list[float]]:
    """What a `daily_run` adds to the log-odds of its first day, and the days until 90% of that is reached.

    The days are left out unless the gain is credible.
    """
    run = daily_run(session, half_life_days)
    parameters = np.vstack([session.posterior.mean, session.posterior.draws(1000, np.random.default_rng(seed))]).T
    paths = np.sum([session.layout.effect(name, run, parameters) for name in run.columns], axis=0)
    paths -= paths[0]
    gain = paths[-1]
    formation = {"habit_gain": [float(gain[0]), *np.quantile(gain[1:], [0.05, 0.95]).tolist()]}
    if np.quantile(gain, 0.01) > 0:
        # A path that wavers first reaches the level too early, and last falls below it too late.
        is_level = paths >= LEVEL * gain
        first, last = is_level.argmax(axis=0) + 1, len(run) + 1 - (~is_level)[::-1].argmax(axis=0)
        needed = [float(first[0]), float(np.quantile(first, 0.05)), float(np.quantile(last, 0.95))]
        formation["days_to_level_off" if needed[0] < 2 / 3 * len(run) else "still_rising_after_days"] = needed
    return formation


def formation_in_words(formation: dict[str, list[float]]) -> str:
    odds = f"Daily use multiplies the odds of the next session by {np.exp(formation['habit_gain'][0]):.1f}"
    if days := formation.get("days_to_level_off"):
        return f"{odds}, and levels off after about {days[0]:.0f} days (90% band: {days[1]:.0f} to {days[2]:.0f})."
    if days := formation.get("still_rising_after_days"):
        return f"{odds}, and is still rising after {days[0]:.0f} days, which is about as far as the data goes."
    return "No habit shows: allowing for differences between learners, daily use adds too little for this data to tell."
