"""What the area `segments` tells the report's reader."""

import polars as pl

from learnloop.charts import Chart, figure, label
from learnloop.findings import FEWEST_LEARNERS, Finding, Published, Topic
from learnloop.findings.comparing import Difference, counted, percent
from learnloop.findings.drawing import HEIGHT, PER_CENT, bars

FIRST_DAYS = 14
OUTCOMES = {"bought": "first paid on days 15 to 60", "stayed": "came on days 15 to 42"}


def types(published: Published) -> Finding:
    summary = published["type_summary"].filter(pl.col("learners") >= FEWEST_LEARNERS).collect()
    summary = summary.sort("active_days", "learner_type", descending=True)
    sizes = "; ".join(f"{name} ({percent(share)})" for name, share in summary.select("learner_type", "share").rows())
    details = [f"The types are: {sizes}.", f"A type follows from the first {FIRST_DAYS} days, and outcomes come after."]
    opening = f"New learners fall into {counted(len(summary), 'types')}"
    sentences, charts = [], [_first_days(published, summary["learner_type"])]
    for outcome, verb in OUTCOMES.items():
        rate, known = pl.col(f"{outcome}_rate"), pl.col(f"{outcome}_of")
        ranked = summary.filter(known >= FEWEST_LEARNERS).select("learner_type", rate, known).drop_nulls()
        rows = sorted(ranked.rows(), key=lambda row: -row[1])
        if len(rows) < 2 or rows[0][1] == 0 or (outcome == "bought" and not published.has_payments):
            continue
        (best, high, best_count), (worst, low, worst_count) = rows[0], rows[-1]
        gap = Difference.of_shares(high * best_count, best_count, low * worst_count, worst_count)
        certainty = "more than chance explains" if gap.is_clear else "which may be chance"
        sentences.append(f"{percent(high)} of “{best}” {verb}, against {percent(low)} of “{worst}”, {certainty}.")
        texts = [f"{percent(share)} of {count:,}" for _, share, count in rows]
        drawn = bars([row[0] for row in rows], [row[1] for row in rows], texts, f"share who {verb}")
        charts.append(Chart(f"Who {verb}", "Only learners who have been here long enough are counted.", drawn))
    if not sentences:
        return Finding(f"{opening}. Too little is known yet of what became of them.", details, charts)
    return Finding(f"{opening}: {sentences[0]}", [*sentences[1:], *details], charts)


def _first_days(published: Published, names: pl.Series) -> Chart:
    members = published["learner_types"].select("learner_id", "learner_type", size=pl.len().over("learner_type"))
    shares = (
        published["active_days"]
        .join(published["learners"].select("learner_id", "signed_up_on"), on="learner_id")
        .select("learner_id", number=(pl.col("day") - pl.col("signed_up_on")).dt.total_days() + 1)
        .filter(pl.col("number").is_between(1, FIRST_DAYS))
        .join(members, on="learner_id")
        .group_by("learner_type", "number")
        .agg(share=pl.len() / pl.col("size").first())
        .collect()
    )
    drawn = figure("day from sign-up", "share active").update_layout(yaxis_tickformat=PER_CENT, showlegend=True)
    days = list(range(1, FIRST_DAYS + 1))
    for name in names:
        own = dict(shares.filter(learner_type=name).select("number", "share").rows())
        drawn.add_scatter(x=days, y=[own.get(day, 0) for day in days], name=label(name), mode="lines")
    drawn.update_layout(height=HEIGHT + 15 * len(names))
    return Chart("Each type's first fortnight", "A line shows how many of a type were active on each day.", drawn)


TOPICS = [Topic("Types", 65, types)]
