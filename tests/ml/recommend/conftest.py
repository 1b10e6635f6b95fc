from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.log import Log, day_number

AS_OF = date(2024, 6, 1)
CONTENT = {
    "content_id": pl.String,
    "title": pl.String,
    "folder": pl.String,
    "kind": pl.String,
    "published_on": pl.Date,
    "retired_on": pl.Date,
    "course": pl.String,
    "position": pl.Float64,
    "min_age": pl.Float64,
    "max_age": pl.Float64,
}


class Logs:
    """The feature tables of (learner, item, days before the as-of day) launches, given in order within each day."""

    as_of = AS_OF

    def __init__(self, launches, content=(), learners=(), programs=None):
        midnight = datetime.combine(AS_OF, datetime.min.time())
        log = pl.DataFrame(
            [(who, item, midnight - timedelta(ago, seconds=-n)) for n, (who, item, ago) in enumerate(launches)],
            {"learner_id": pl.String, "content_id": pl.String, "at": pl.Datetime},
            orient="row",
        ).with_columns(day=pl.col("at").dt.date())
        items = {item: {"content_id": item} for item in log["content_id"]} | {row["content_id"]: row for row in content}
        everyone = pl.Series(sorted({*log["learner_id"], *learners}), dtype=pl.String)
        tables = {
            "learners": pl.DataFrame({"learner_id": everyone}).with_columns(
                program=pl.Series([(programs or {}).get(who) for who in everyone], dtype=pl.String),
                signed_up_on=AS_OF - timedelta(400),
            ),
            "content_offers": pl.DataFrame(list(items.values()), CONTENT).with_columns(may_be_offered=True),
            "interactions": log.group_by("learner_id", "content_id").agg(
                first_launched_at=pl.col("at").min(), first_launched_on=pl.col("day").min()
            ),
            "launch_days": log.select("learner_id", "day", "content_id").unique(),
            "content_days": log.group_by("content_id", "day").agg(
                launches=pl.len(), learners=pl.col("learner_id").n_unique(), minutes=3.0 * pl.len()
            ),
        }
        self.launches, self.content = launches, content
        self.tables = {name: table.lazy() for name, table in tables.items()}

    def history(self, days_ago=0):
        return History(Log.read(self.tables, AS_OF), day_number(AS_OF) - days_ago, 14)

    def recommended(self, model):
        return model.predict(self.tables, AS_OF)["recommendations"]


@pytest.fixture(scope="session")
def logs():
    return Logs


@pytest.fixture(scope="session")
def courses():
    """Three courses of 30 lessons. Each of 240 learners takes one, mostly in order, from a day of their own."""
    rng = np.random.default_rng(0)
    content = [
        {"content_id": f"{course}{n}", "title": f"{course} part {n}", "folder": f"{course}/unit {n // 10}"}
        for course in ("art", "law", "zoo")
        for n in range(30)
    ]
    launches = []
    for learner in range(240):
        course, ago = ("art", "law", "zoo")[learner % 3], rng.integers(5, 110)
        for lesson in np.flatnonzero(rng.random(30) < 0.8)[:22]:
            if (ago := ago - rng.integers(0, 7)) > 0:
                launches.append((f"{course}-{learner}", f"{course}{lesson}", int(ago)))
    return Logs(launches, content, learners=["newcomer"])
