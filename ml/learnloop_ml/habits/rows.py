"""Feature tables as the equations read them: learners by number, with their attributes, in order of time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import polars.selectors as cs

from learnloop_ml.core.fit_result import Tables

LEARNERS_AT_ONCE = 200_000
ATTRIBUTES = cs.by_name("age", "program", "country", require_all=False) | cs.starts_with("attribute_")


def attribute_names(rows: pl.DataFrame) -> list[str]:
    return rows.select(ATTRIBUTES).columns


def numbered_learners(tables: Tables) -> pl.DataFrame:
    return tables["learners"].select("learner_id", ATTRIBUTES).sort("learner_id").with_row_index("learner").collect()


def in_parts(learners: pl.DataFrame) -> list[pl.DataFrame]:
    """Joining and sorting copy their rows, so a large log goes a part of the learners at a time."""
    return list(learners.iter_slices(LEARNERS_AT_ONCE)) or [learners]


def numbered(rows: pl.LazyFrame, learners: pl.DataFrame) -> pl.DataFrame:
    """Numbers and categories in place of text, which would be most of the memory. `learners` is sorted by id."""
    compact = (cs.string() - cs.by_name("learner_id")).cast(pl.Categorical)

    def rows_of(part: pl.DataFrame) -> pl.DataFrame:
        first, last = (pl.lit(each, pl.String) for each in (part["learner_id"].first(), part["learner_id"].last()))
        return (
            rows.filter(pl.col("learner_id").is_between(first, last))
            .drop("cohort", strict=False)
            .with_columns(compact)
            .join(part.lazy().with_columns(compact), "learner_id")
            .drop("learner_id")
            .collect()
            .sort("learner", "day", maintain_order=True)
        )

    return pl.concat(map(rows_of, in_parts(learners)))


def with_ids(rows: pl.DataFrame, learners: pl.DataFrame) -> pl.DataFrame:
    return rows.select(learners["learner_id"].gather(rows["learner"]), pl.exclude("learner"))


def sample_learners(rows: pl.DataFrame, most_rows: int, seed: int) -> pl.DataFrame:
    """About `most_rows` rows, as whole learners drawn at random."""
    if len(rows) <= most_rows:
        return rows
    learner = rows["learner"].to_numpy()
    order = np.random.default_rng(seed).permutation(learner.max() + 1)
    # Counting rows, where a share of the learners would keep too many of a sample that had the same seed.
    is_kept = np.empty(len(order), bool)
    is_kept[order] = np.bincount(learner)[order].cumsum() <= most_rows
    return rows.filter(is_kept[learner])


def in_chunks(rows: pl.DataFrame, size: int) -> Iterator[pl.DataFrame]:
    """Slices of about `size` rows that split no learner. An empty frame is one slice."""
    learner = rows["learner"].to_numpy()
    firsts = np.unique([0, *np.searchsorted(learner, learner[::size])])
    for first, end in zip(firsts, [*firsts[1:], len(rows)], strict=True):
        yield rows[first:end]
