"""Readable names for types, which last from run to run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from learnloop_ml.segments.words import series_words

MIN_OVERLAP = 0.5
MAX_DRIFT = 1.5


@dataclass(frozen=True)
class TypeName:
    name: str
    active_days: float
    """The type's mean when it was named, so that a slow drift cannot make the name untrue."""


def name_types(profiles: Mapping[str, np.ndarray], kept: Mapping[int, TypeName]) -> list[TypeName]:
    """`profiles` has each series' mean by (type, day). Types with the same rhythm are told apart by a series."""
    rhythms = [_rhythm(days) for days in profiles["active"]]
    names, shared = dict(kept), Counter(rhythms)
    for number, rhythm in enumerate(rhythms):
        if number not in names:
            alike = [other for other, each in enumerate(rhythms) if each == rhythm and other != number]
            options = (
                [f"{rhythm}, {mark}" for mark in _marks(profiles, number, alike)] if shared[rhythm] > 1 else [rhythm]
            )
            options += [f"{rhythm} {suffix}" for suffix in range(2, len(rhythms) + 2)]
            taken = {each.name for each in names.values()}
            name = next(option for option in options if option not in taken)
            names[number] = TypeName(name, float(profiles["active"][number].sum()))
    return [names[number] for number in range(len(rhythms))]


def matched_names(
    labels: np.ndarray, old_labels: np.ndarray, old_names: Sequence[TypeName], active_days: np.ndarray
) -> dict[int, TypeName]:
    """A type keeps the name of the earlier one that would have taken mostly the same learners."""
    both = np.zeros((len(active_days), len(old_names)))
    np.add.at(both, (labels, old_labels), 1)
    overlap = both / np.maximum(both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both, 1)
    return {
        int(new): old_names[old]
        for new, old in zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
        if overlap[new, old] >= MIN_OVERLAP
        and 1 / MAX_DRIFT < (1 + active_days[new]) / (1 + old_names[old].active_days) < MAX_DRIFT
    }


def _rhythm(active: np.ndarray) -> str:
    days = active.sum()
    second_week_share = active[7:].sum() / max(days, 1e-9)
    rules = [
        (days >= 10, "Daily learners"),
        (second_week_share > 0.65, "Late starters"),
        (days < 1.5, "One-day visitors"),
        (second_week_share < 0.2, "Early faders"),
        (days >= 5, "Regulars"),
    ]
    return next((name for applies, name in rules if applies), "Occasional learners")


def _marks(profiles: Mapping[str, np.ndarray], number: int, alike: list[int]) -> list[str]:
    """How the type differs from those alike, the sharpest difference first."""
    gaps = {}
    for series, profile in profiles.items():
        own, others = profile[number].mean(), profile[alike].mean()
        gaps[series] = (own - others) / (abs(own) + abs(others) + 0.2 * np.abs(profile).mean() + 1e-9)
    ranked = sorted(gaps, key=lambda series: -abs(gaps[series]))
    return [f"{'more' if gaps[series] > 0 else 'fewer'} {series_words(series)}" for series in ranked if gaps[series]]
