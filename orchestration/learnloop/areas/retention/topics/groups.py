"""Which kinds of learner, and which courses, go with staying."""

import polars as pl

from learnloop.charts import Chart
from learnloop.findings import FEWEST_LEARNERS, Finding, Published
from learnloop.findings.comparing import percent
from learnloop.findings.drawing import share_dots, with_menu
from learnloop.util.wording import words
from learnloop_ml.core.errors import NotEnoughData

MOST_GROUPS = 8
METRICS = {"first_renewal": "renew the first time", "conversion": "start paying"}


def who_stays(published: Published) -> Finding:
    if published.members != "subscribers":
        raise NotEnoughData("it needs contracts that renew")
    estimates = published["retention_by_attribute"].drop_nulls(["estimate", "lower", "upper"])
    groups = estimates.filter(pl.col("learners") >= FEWEST_LEARNERS).collect()
    gaps, charts = [], []
    for metric, verb in METRICS.items():
        figures = {}
        for size, name, rows in sorted(
            _comparisons(groups.filter(metric=metric)), key=lambda each: (-each[0], each[1])
        ):
            figures[name] = share_dots(rows["value"].to_list(), rows.rename({"estimate": "share"}), f"share who {verb}")
            if size > 0:
                gaps.append((size, _gap_in_words(rows, verb)))
        if figures:
            reading = "Each line is a group's likely range. Groups clearly differ where their lines do not overlap."
            drawn = with_menu(figures).update_layout(height=max(each.layout.height for each in figures.values()))
            charts.append(Chart(f"Share who {verb}", reading, drawn))
    if not charts:
        raise NotEnoughData("it needs a country, a program or another attribute in which learners differ")
    lines = [text for _, text in sorted(gaps, reverse=True)[:3]]
    attributes = ", ".join(sorted({words(name) for name in groups["attribute"]}))
    lines = lines or [f"Nothing stands out: no group clearly pays or renews more than another ({attributes})."]
    caution = "These are associations. Small groups are drawn towards the average, so that luck does not top the list."
    return Finding(lines[0], [*lines[1:], *_courses(published), caution], charts)


def _comparisons(groups: pl.DataFrame) -> list[tuple[float, str, pl.DataFrame]]:
    """For each attribute and plan: the widest gap between two intervals, a name, and the largest groups, best first."""
    found = []
    for (attribute, plan), own in groups.group_by("attribute", "plan"):
        rows = own.sort("learners", "value", descending=True).head(MOST_GROUPS).sort("estimate", descending=True)
        if len(rows) > 1:
            gap = rows.select(pl.col("lower").max() - pl.col("upper").min()).item()
            found.append((gap, words(str(attribute)) + ("" if plan in (None, "all") else f", {plan}"), rows))
    return found


def _gap_in_words(rows: pl.DataFrame, verb: str) -> str:
    best, worst = rows.sort("lower").row(-1, named=True), rows.sort("upper").row(0, named=True)
    plan = "" if best["plan"] in (None, "all") else f" on {best['plan']}"
    return (
        f"Where the {words(best['attribute'])} is {best['value']}, {percent(best['estimate'])} {verb}{plan}, against "
        f"{percent(worst['estimate'])} where it is {worst['value']}. That is more than chance explains."
    )


def _courses(published: Published) -> list[str]:
    if (table := published.get("course_retention")) is None:
        return []
    clear = table.filter(pl.col("lower") > 0).sort("lower", descending=True).head(3).collect()
    return [
        f"Among learners who are otherwise alike, taking {row['course']} goes with {100 * row['difference']:.0f} "
        f"percentage points more renewing (likely {100 * row['lower']:.0f} to {100 * row['upper']:.0f})."
        for row in clear.iter_rows(named=True)
    ]
