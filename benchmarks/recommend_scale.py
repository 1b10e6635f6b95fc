"""The memory and time of fitting and recommending for a large made-up log.

python -m benchmarks.recommend_scale [LEARNERS [ITEMS]]      a million and 50,000 by default
"""

import sys
import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from recommend import fit_and_recommend

from benchmarks.harness import measure

AS_OF = date(2025, 1, 1)
COURSE_LENGTH = 50
MEAN_LAUNCHES = 15


def write_tables(folder: Path, learners: int, items: int) -> None:
    """Each learner works through a course, a popular one more often, and strays for one launch in five."""
    rng, today = np.random.default_rng(0), (AS_OF - date(1970, 1, 1)).days
    counts, joined = rng.geometric(1 / MEAN_LAUNCHES, learners), today - rng.integers(1, 365, learners)
    course = (items // COURSE_LENGTH * rng.random(learners) ** 2).astype(int)
    who = np.repeat(np.arange(learners), counts)
    place = np.arange(len(who)) - (counts.cumsum() - counts)[who]
    in_order = (course[who] * COURSE_LENGTH + place + rng.integers(3, size=len(who))) % items
    item = np.where(rng.random(len(who)) < 0.8, in_order, rng.integers(items, size=len(who)))
    day = joined[who] + 2 * place + rng.integers(2, size=len(who))

    def named(prefix: str, numbers: pl.Expr) -> pl.Expr:
        return pl.format(prefix + "{}", numbers)

    launches = (
        pl.LazyFrame({"who": who, "item": item, "day": day})
        .filter(pl.col("day") < today)
        .select(
            learner_id=named("learner-", pl.col("who")),
            day=pl.col("day").cast(pl.Date),
            content_id=named("item-", pl.col("item")),
        )
    )
    number = pl.int_range(items)
    tables = {
        "launch_days": launches,
        "interactions": launches.group_by("learner_id", "content_id").agg(
            first_launched_at=pl.col("day").min().cast(pl.Datetime), first_launched_on=pl.col("day").min()
        ),
        "content_days": launches.group_by("content_id", "day").agg(launches=pl.len(), learners=pl.len(), minutes=0.0),
        "learners": pl.LazyFrame({"day": joined}).select(
            learner_id=named("learner-", pl.int_range(learners)),
            program=named("program ", pl.int_range(learners) % 20),
            signed_up_on=pl.col("day").cast(pl.Date),
        ),
        "content_offers": pl.select(
            content_id=named("item-", number),
            title=pl.format("Lesson {} on topic{}", number % COURSE_LENGTH, number // 10),
            folder=pl.format("subject {}/course {}", number // 2500, number // COURSE_LENGTH),
            kind=pl.lit("video"),
            published_on=pl.lit(None, pl.Date),
            retired_on=pl.lit(None, pl.Date),
            may_be_offered=True,
        ).lazy(),
    }
    for name, table in tables.items():
        table.sink_parquet(folder / f"{name}.parquet")


def main(learners: str = "1000000", items: str = "50000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure([sys.executable, "-m", "benchmarks.recommend_scale", "--write", folder, learners, items])
        pairs = pl.scan_parquet(Path(folder, "interactions.parquet")).select(pl.len()).collect().item()
        cost = measure([sys.executable, "-m", "benchmarks.recommend_scale", "--run", folder])
    seconds, _, served = cost.output.split()
    print(f"{int(served):,} learners served, {int(items):,} items, {pairs:,} first launches")
    print(f"{float(seconds):.0f} CPU s, {cost.peak_gb:.1f} GB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", folder, learners, items]:
            write_tables(Path(folder), int(learners), int(items))
        case ["--run", folder]:
            fit_and_recommend({path.stem: pl.scan_parquet(path) for path in Path(folder).iterdir()}, AS_OF)
        case sizes:
            main(*sizes)
