"""What the area `recommend` tells the report's reader."""

import polars as pl

from learnloop.areas.recommend.courses import courses
from learnloop.charts import Chart
from learnloop.findings import FEWEST_LEARNERS, Finding, Published, Topic
from learnloop.findings.comparing import counted, percent
from learnloop.findings.drawing import MOST_BARS, bars

WAYS = {
    "popularity": "popular with everyone",
    "content": "like what they have opened",
    "collaborative": "chosen by similar learners",
}


def recommendations(published: Published) -> Finding:
    lists = published["recommendations"]
    learners, items = (
        lists.select(learners=(pl.col("rank") == 1).sum(), items=pl.col("content_id").n_unique()).collect().row(0)
    )
    reach = f"There are lists for {counted(learners, 'learners')}, with {counted(items, 'different items')} on them."
    if gain := published.gain_over_baseline("recommender"):
        size = f"{gain:.1f} times as well as" if gain >= 2 else f"{percent(gain - 1)} better than"
        sentence = (
            f"The lists foresee what learners open next {size} a list of the most popular items, "
            "a clear lead on later days that they had not seen."
        )
    else:
        sentence = published.track_record("recommender", "a list of the most popular items")
    details = [reach, "That they foresee choices does not show that they change them, which takes an experiment."]

    firsts = lists.filter(rank=1)
    top = firsts.group_by("content_id").len().filter(pl.col("len") >= FEWEST_LEARNERS)
    titled = top.join(published["content"], on="content_id").select("len", title=pl.coalesce("title", "content_id"))
    ranked, charts = titled.sort("len", "title", descending=True).head(MOST_BARS).collect(), []
    if len(ranked):
        shares = (ranked["len"] / learners).to_list()
        drawn = bars(ranked["title"].to_list(), shares, list(map(percent, shares)), "share of learners")
        charts.append(Chart("Most often first on a list", "Short bars mean that learners get different lists.", drawn))
    strongest = pl.coalesce(pl.when(pl.col(way) == pl.max_horizontal(*WAYS)).then(pl.lit(WAYS[way])) for way in WAYS)
    ways = firsts.group_by(way=strongest).len().sort("len", "way", descending=True).collect()
    shares = (ways["len"] / learners).to_list()
    drawn = bars(ways["way"].to_list(), shares, list(map(percent, shares)), "share of learners")
    charts.append(Chart("Why it is first", "The strongest of the three ways in which items are found.", drawn))
    return Finding(sentence, details, charts)


TOPICS = [Topic("Courses", 52, courses, place_without_payments=1), Topic("Recommendations", 85, recommendations)]
