"""What a result means for a decision, as one word and as a sentence."""

import math
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from learnloop_ml.experiments.comparison import Difference
from learnloop_ml.experiments.timeline import day_numbers

WEEKS_AHEAD = np.arange(1, 53)
INFLOW_DAYS = 7
SUBJECTS = {
    "active": "the share who are active within {window_days} days",
    "active_days": "active days per learner within {window_days} days",
    "converted": "the share who start paying within {window_days} days",
    "renewed": "the share who renew",
    "revenue": "revenue per learner within {window_days} days",
}
SHARES = ("active", "converted", "renewed")
FEW_HOUSEHOLDS = 30
"""With fewer in an arm, an interval that includes zero is too wide to be worth quoting."""


def expected_growth(rows: pl.DataFrame, metric: str, as_of: date) -> np.ndarray:
    """How many times as many outcomes will be known after each of WEEKS_AHEAD, if learners keep entering as lately."""
    rows = rows.drop_nulls(f"{metric}_known_on")
    today, days_ahead = day_numbers(pl.Series([as_of]))[0], 7 * WEEKS_AHEAD
    assigned, known = day_numbers(rows["assigned_on"]), day_numbers(rows[f"{metric}_known_on"])
    present = np.searchsorted(np.sort(known), today + days_ahead, side="right")
    waits, entrants = np.unique((known - assigned)[assigned >= today - INFLOW_DAYS], return_counts=True)
    to_come = np.maximum(days_ahead[:, None] - waits, 0) @ entrants / INFLOW_DAYS
    return (present + to_come) / rows[metric].count()


def decide(difference: Difference, error_rate: float, smallest: float, growth: np.ndarray) -> tuple[str, int | None]:
    """The verdict, and the weeks that an open one needs. `smallest` is the least effect that would matter."""
    size, margin = abs(difference.effect), difference.sequential_margin(error_rate)
    if size > margin:
        return "helps" if difference.effect > 0 else "harms", None
    if size + margin <= smallest:
        return "no_large_effect", None
    # If the estimate stays put, the interval must come to exclude either zero or the smallest effect.
    is_enough = difference.sequential_margin(error_rate, growth) < max(size, smallest - size)
    return ("needs_more_time", int(WEEKS_AHEAD[is_enough.argmax()])) if is_enough.any() else ("cannot_tell", None)


def describe(result: Mapping[str, Any]) -> str:
    """One row of `experiment_results` as a sentence."""
    metric, verdict, variant = result["metric"], result["verdict"], result["variant"]
    subject, opening = SUBJECTS[metric].format(**result), f"In {result['experiment']},"
    if verdict == "unreliable":
        return f"{opening} the effect of {variant} on {subject} cannot be trusted. {result['warning']}"
    question = f"to tell the effect of {variant} on {subject}"
    weeks = "1 more week is" if result.get("weeks_needed") == 1 else f"{result.get('weeks_needed')} more weeks are"
    if result["lower"] is None:
        return f"{opening} there is too little {question}: {result['lack']}."
    smaller_arm = min(result["households"], result["control_households"])
    if smaller_arm < FEW_HOUSEHOLDS and verdict in ("needs_more_time", "cannot_tell"):
        need = f"about {weeks} needed" if verdict == "needs_more_time" else "there is too little"
        return f"{opening} {need} {question}: one arm has only {smaller_arm} households."

    scale, unit = (100, " points") if metric in SHARES else (1, "")
    low, effect, high = (scale * result[name] for name in ("lower", "effect", "upper"))
    # Two digits of the margin are all that it supports.
    digits = max(1 - math.floor(math.log10((high - low) / 2)), 0)

    def shown(value: float) -> str:
        return f"{value:,.{digits}f}"

    level = shown(scale * result["control_mean"]) + ("%" if metric in SHARES else "")
    if verdict in ("helps", "harms"):
        near, far = sorted([abs(low), abs(high)])
        change = f"{'raises' if effect > 0 else 'lowers'} {subject} by {shown(abs(effect))}{unit}"
        return f"{opening} {variant} {verdict}: it {change} ({shown(near)} to {shown(far)}), from {level}."
    if verdict == "needs_more_time":
        bounds = f"so far it lies between {shown(low)} and {shown(high)}{unit}"
        return f"{opening} about {weeks} needed {question}: {bounds}."
    largest = math.ceil(max(-low, high) * 10**digits) / 10**digits
    bound = f"{opening} any effect of {variant} on {subject} is smaller than {shown(largest)}{unit}"
    more = " To say more would take more learners than are entering." if verdict == "cannot_tell" else ""
    return f"{bound}, where the control has {level}.{more}"
