"""How each running course is going, and how many are falling behind in it."""

import polars as pl

from learnloop.charts import Chart
from learnloop.findings import FEWEST_LEARNERS, Finding, Headline, Published
from learnloop.findings.comparing import Difference, counted, percent
from learnloop.findings.drawing import bars
from learnloop_ml.core.errors import NotEnoughData

MOST_ROWS = 15


def courses(published: Published) -> Finding:
    if (standing := published.get("course_standing")) is None:
        return _none_running(published)
    rows, is_behind = standing.collect(), pl.col("is_behind")
    by_course = (
        rows.group_by("course")
        .agg(learners=pl.len(), behind=is_behind.sum(), active=(pl.col("active_days_14d") > 0).mean())
        .filter(pl.col("learners") >= FEWEST_LEARNERS)
        .with_columns(share=pl.col("behind") / pl.col("learners"))
        .sort("share", "learners", "course", descending=True)
    )
    learners, behind = rows["learner_id"].n_unique(), rows.filter(is_behind)["learner_id"].n_unique()
    running, share = rows["course"].n_unique(), percent(behind / learners)
    has_courses = any(len(published[name].head(1).collect()) for name in ("learner_courses", "course_items"))
    where = f"in {counted(running, 'running courses')}" if has_courses else "whose class is under way"
    sentence = (
        f"{behind:,} of the {counted(learners, 'learners')} {where} ({share}) are falling behind their classmates."
    )
    details = [
        "A learner is falling behind when they come far less than their class, or miss much of what it has opened.",
        "A class is under way when at least half of it has come in the last 14 days.",
    ]
    if not has_courses:
        details.append(
            "The input names no courses, so a class is those of one program who began at about the same time."
        )
    actions = []
    if behind and len(by_course) > 1:
        worst, rest = by_course.row(0, named=True), by_course.slice(1).select(pl.col("behind", "learners").sum()).row(0)
        gap = Difference.of_shares(worst["behind"], worst["learners"], *rest)
        certainty = "more than chance explains" if gap.is_clear else "which may be chance"
        sentence += (
            f" The share is highest in {worst['course']}: {percent(gap.now)}, against {percent(gap.before)} in the "
            f"others, {certainty}."
        )
        actions = [f"Look into {worst['course']}, where {percent(gap.now)} are falling behind."] if gap.is_clear else []
    if len(by_course) > MOST_ROWS:
        details.append(f"The table has the {MOST_ROWS} courses with the highest share.")
    table = [
        {
            "Course": row["course"],
            "Learners": f"{row['learners']:,}",
            "Active in 14 days": percent(row["active"]),
            "Falling behind": f"{row['behind']:,} ({percent(row['share'])})",
        }
        for row in by_course.head(MOST_ROWS).iter_rows(named=True)
    ]
    headlines = [Headline("Falling behind", f"{behind:,}", f"{share} of the learners whose class is under way")]
    if has_courses:
        headlines.insert(0, Headline("Running courses", f"{running:,}", f"with {counted(learners, 'learners')}"))
    return Finding(sentence, details, _charts(rows, by_course), table, headlines, actions=actions)


def _charts(rows: pl.DataFrame, by_course: pl.DataFrame) -> list[Chart]:
    charts = []
    if len(by_course) > 1:
        texts = [f"{behind:,} of {learners:,}" for behind, learners in by_course.select("behind", "learners").rows()]
        drawn = bars(by_course["course"].to_list(), by_course["share"].to_list(), texts, "share falling behind")
        charts.append(Chart("Falling behind, by course", "Each learner is compared with their own class.", drawn))
    groups = rows.group_by("is_behind").agg(pl.col("active_days_14d").mean(), pl.len()).sort("is_behind")
    if len(groups.filter(pl.col("len") >= FEWEST_LEARNERS)) == 2:
        days = groups["active_days_14d"].to_list()
        drawn = bars(
            ["keeping up", "falling behind"], days, [f"{each:.1f} days" for each in days], "active days of the last 14"
        )
        charts.append(Chart("How far behind", "The average number of days on which each group came.", drawn))
    return charts


def _none_running(published: Published) -> Finding:
    enrolled = published["learner_courses"].group_by("course")
    rows = enrolled.agg(learners=pl.col("learner_id").n_unique(), starts_on=pl.col("starts_on").median().dt.date())
    ranked = rows.sort("starts_on", "course", descending=True).collect()
    if ranked.is_empty():
        raise NotEnoughData("it needs enrolments, or a course for each item")
    sentence = f"None of the {counted(len(ranked), 'courses')} has a class under way, so nobody can be falling behind."
    details = ["To see a course as it stood while it ran, run with --as-of and a day in its term."]
    table = [
        {"Course": course, "Learners": f"{learners:,}", "Typical start": str(starts_on)}
        for course, learners, starts_on in ranked.filter(pl.col("learners") >= FEWEST_LEARNERS).head(MOST_ROWS).rows()
    ]
    return Finding(
        sentence, details, table=table, headlines=[Headline("Running courses", "0", f"of {len(ranked):,} known")]
    )
