"""How results are put into words, for the summary, the charts and the report alike."""

from learnloop.status import Comparison

AREA_TITLES = {
    "retention": "Retention and value",
    "segments": "Learner types",
    "churn": "Who will leave",
    "habits": "Habits",
    "timing": "Best times",
    "recommend": "Recommendations",
    "outreach": "Outreach",
}


def words(name: str) -> str:
    return name.replace("_", " ")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def verdict(comparison: Comparison) -> str:
    if comparison.beats_baseline is None:
        return "not tested: too few later days" if comparison.baseline else "has no baseline"
    if comparison.winner == comparison.baseline:
        return "the baseline is used"
    return "beats its baseline" if comparison.beats_baseline else "does not beat its baseline"


def scored(name: str | None, score: float | None) -> str:
    return words(name or "") + ("" if score is None else f" {score:.4g}")
