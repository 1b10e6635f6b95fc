"""Whether new cohorts stay longer than old ones."""

from dataclasses import dataclass
from math import sqrt

import polars as pl

from learnloop.areas.retention.topics.cohort_charts import cohort_charts
from learnloop.findings import Finding, Published
from learnloop.findings.comparing import Difference, month_name, percent
from learnloop_ml.core.errors import NotEnoughData

RECENT_COHORTS = 6
LIKELY = 0.5
MOST_BREAKS = 3


@dataclass(frozen=True)
class Break:
    plan: str
    cohort: str
    probability: float
    change: Difference
    unit: str


def compare_cohorts(published: Published) -> Finding:
    counts = published["retention_counts"].group_by("plan", "unit", "cohort", "period")
    cells = counts.agg(pl.col("at_risk", "leavers").sum()).collect()
    charts = cohort_charts(cells, published["retention_curves"].collect())
    meaning = "A cohort is all who signed up in one month. Cohorts are compared at the same age, plan by plan."
    changepoints = published.get("cohort_changepoints")
    if breaks := ([] if changepoints is None else _breaks(changepoints.collect(), cells)):
        lines = [_break_in_words(each) for each in breaks]
        first = breaks[0]
        verb = "keep it" if first.change.size < 0 else "undo it"
        action = f"Find out what changed for sign-ups from {month_name(first.cohort)} on, and {verb}."
        changes = [
            f"On {each.plan}, those who signed up from {month_name(each.cohort)} on {_more_or_less(each.change)}: "
            f"{percent(each.change.now)} leave {_per(each.unit)}, against {percent(each.change.before)}."
            for each in breaks
        ]
        return Finding(lines[0], [*lines[1:], meaning], charts, changes=changes, actions=[action])

    unit = cells.group_by("unit").agg(pl.col("leavers").sum()).sort("leavers", "unit")["unit"][-1]
    cells = cells.filter(unit=unit)
    cohorts = cells["cohort"].unique().sort()
    start = cohorts[-min(RECENT_COHORTS, max(len(cohorts) // 2, 1))]
    change = like_for_like(cells.filter(pl.col("cohort") >= start), cells.filter(pl.col("cohort") < start))
    if change is None:
        if not charts:
            raise NotEnoughData("it needs two cohorts on one plan")
        return Finding("No plan has both older and newer cohorts yet, so they cannot be compared.", [meaning], charts)
    opening = f"New cohorts {_more_or_less(change)}" if change.is_clear else "Nothing clear sets new cohorts apart"
    sentence = f"{opening}: {_figures(start, change, unit)}"
    if not change.is_clear:
        return Finding(sentence, [meaning], charts)
    doubt = "No single month stands out as the start, so the cause may be the season and not who signs up."
    changes = [f"{opening}: {percent(change.now)} leave {_per(unit)}, against {percent(change.before)}."]
    return Finding(sentence, [doubt, meaning], charts, changes=changes)


def like_for_like(newer: pl.DataFrame, older: pl.DataFrame) -> Difference | None:
    """The newer cohorts' rate of leaving, beside the older ones' at the same plans and periods.

    Leaving slows with age, so without this standardisation young cohorts would always look worse.
    """
    keys, totals = ["plan", "period"], pl.col("at_risk", "leavers").sum().cast(pl.Float64)
    both = newer.group_by(keys).agg(totals).join(older.group_by(keys).agg(totals), on=keys, suffix="_before")
    if both.is_empty():
        return None
    weight = pl.col("at_risk") / pl.col("at_risk").sum()
    pooled = (pl.col("leavers") + pl.col("leavers_before") + 0.5) / (pl.col("at_risk") + pl.col("at_risk_before") + 1)
    now, before, variance = both.select(
        now=(weight * pl.col("leavers") / pl.col("at_risk")).sum(),
        before=(weight * pl.col("leavers_before") / pl.col("at_risk_before")).sum(),
        variance=(weight**2 * pooled * (1 - pooled) * (1 / pl.col("at_risk") + 1 / pl.col("at_risk_before"))).sum(),
    ).row(0)
    return Difference(now, before, sqrt(variance))


def _breaks(changepoints: pl.DataFrame, cells: pl.DataFrame) -> list[Break]:
    """The newest likely breaks that the counts bear out. Each is measured between its neighbours."""
    found = []
    for (plan,), rows in changepoints.group_by("plan"):
        own = cells.filter(plan=plan)
        starts = _likely_starts(rows)
        limits = ["", *starts, "9999"]
        for before, cohort, after in zip(limits, starts, limits[2:], strict=False):
            newer = own.filter(pl.col("cohort") >= cohort, pl.col("cohort") < after)
            change = like_for_like(newer, own.filter(pl.col("cohort") >= before, pl.col("cohort") < cohort))
            if change and change.is_clear:
                found.append(Break(str(plan), cohort, starts[cohort], change, own["unit"][0]))
    return sorted(found, key=lambda each: (each.cohort, each.probability, each.plan), reverse=True)[:MOST_BREAKS]


def _likely_starts(changepoints: pl.DataFrame) -> dict[str, float]:
    """The probability of a break within a month of each peak. A sure break may have its odds spread over months."""
    by_cohort = changepoints.group_by("cohort").agg(pl.col("p_break").max()).sort("cohort")
    own = pl.col("p_break")
    before, after = own.shift(1, fill_value=0), own.shift(-1, fill_value=0)
    peaks = by_cohort.with_columns(nearby=(before + own + after).clip(0, 1)).filter(own > before, own >= after)
    return dict(peaks.filter(pl.col("nearby") > LIKELY).select("cohort", "nearby").rows())


def _break_in_words(found: Break) -> str:
    likelihood = "over 99%" if found.probability > 0.99 else f"{found.probability:.0%}"
    return (
        f"On {found.plan}, new cohorts {_more_or_less(found.change)}: "
        f"{_figures(found.cohort, found.change, found.unit)} "
        f"A lasting change within a month of then is {likelihood} likely."
    )


def _figures(start: str, change: Difference, unit: str) -> str:
    return (
        f"of those who signed up from {month_name(start)} on, {percent(change.now)} leave {_per(unit)}, against "
        f"{percent(change.before)} of earlier ones. That is {change.in_points()}."
    )


def _more_or_less(change: Difference) -> str:
    return "leave sooner" if change.size > 0 else "stay longer"


def _per(unit: str) -> str:
    return "at each renewal" if unit == "renewal" else "each week"
