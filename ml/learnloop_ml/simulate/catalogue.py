"""A catalogue in folders, and the lessons that learners pick from it."""

from itertools import product

import numpy as np
import polars as pl

SUBJECTS = {
    "Maths": ["Numbers", "Fractions", "Shapes", "Word problems"],
    "Reading": ["Phonics", "Stories", "Poems", "Vocabulary"],
    "Science": ["Animals", "Plants", "Space", "Forces"],
    "Coding": ["Sequences", "Loops", "Puzzles", "Robots"],
}
LEVELS = ["Starter", "Explorer", "Expert"]
TOPICS = 4
LESSONS = 10


def build_catalogue() -> pl.DataFrame:
    """Items are numbered by subject, level, topic and lesson, in that order."""
    return pl.DataFrame(
        {
            "title": f"{topic} {lesson + 1} ({level})",
            "folder": f"{subject}/{level}/{topic}",
            "kind": ["video", "exercise", "exercise", "game", "quiz"][lesson % 5],
        }
        for subject, topics in SUBJECTS.items()
        for level, topic, lesson in product(LEVELS, topics, range(LESSONS))
    ).with_row_index("item")


def draw_launches(visits: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Each visit stays in one topic near the learner's level, and mostly takes its lessons in order."""
    count = len(visits)
    subject = np.where(rng.random(count) < 0.7, visits["favourite_subject"], rng.integers(len(SUBJECTS), size=count))
    level = np.clip((visits["age"].to_numpy() - 4 + rng.normal(0, 0.7, count)) // 3.7, 0, len(LEVELS) - 1).astype(int)
    topic = np.minimum(rng.geometric(0.45, count) - 1, TOPICS - 1)
    launches = (
        visits.select("learner", "started_at", "minutes")
        .with_columns(folder=(subject * len(LEVELS) + level) * TOPICS + topic, launches=rng.integers(1, 4, count))
        .with_columns(place=pl.int_ranges("launches"))
        .explode("place")
    )
    progress = pl.Series(rng.choice([0, 1, 2], len(launches), p=[0.3, 0.6, 0.1]))
    seconds = pl.col("minutes") * 60 // pl.col("launches")
    return launches.with_columns(progress=progress).select(
        "learner",
        item=pl.col("folder") * LESSONS
        + (pl.col("progress").cum_sum() - pl.col("progress")).over("learner", "folder") % LESSONS,
        launched_at=pl.col("started_at") + pl.duration(seconds=seconds * pl.col("place")),
        duration_seconds=seconds,
        completed=pl.col("progress") > 0,
    )
