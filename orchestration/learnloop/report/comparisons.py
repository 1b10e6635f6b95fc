"""A model beside its baseline, in words."""

from learnloop.home.status import Comparison
from learnloop.util.wording import words


def verdict(comparison: Comparison) -> str:
    if comparison.beats_baseline is None:
        return "not tested: too few later cases" if comparison.baseline else "has no baseline"
    if comparison.winner == comparison.baseline:
        return "the baseline is used"
    if comparison.beats_baseline:
        return "beats its baseline"
    return "no clear lead over its baseline" if comparison.is_ahead else "does not beat its baseline"


def scored(name: str | None, score: float | None) -> str:
    return words(name or "") + ("" if score is None else f" {score:.4g}")
