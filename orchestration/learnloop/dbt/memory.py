"""How much a feature build may hold before it spills to disk."""

from collections.abc import Mapping, Sequence

from learnloop.settings import Settings
from learnloop.util.database import available_gb

# Measured on a simulated business, whose idle days are most of the tables, and on a university's dense log.
BYTES_PER_LEARNER, BYTES_PER_INPUT_ROW = 15_000, 200


def memory_gb(settings: Settings) -> float:
    """A limit near what a build needs makes DuckDB partition its joins, which is slower and saves no memory."""
    return settings.operations.memory_gb or round(available_gb() / 2, 2)


def cohort_gb(learners: int, input_rows: int) -> float:
    """About how much a cohort's feature tables take to build."""
    return (learners * BYTES_PER_LEARNER + input_rows * BYTES_PER_INPUT_ROW) / 1e9


def in_batches(cohorts: Sequence[str], sizes_gb: Mapping[str, float], settings: Settings) -> list[list[str]]:
    """As many cohorts to a batch as fit in memory. Reading the input once per batch costs far less than spilling."""
    batches: list[list[str]] = [[]]
    for cohort in cohorts:
        if batches[-1] and sum(sizes_gb.get(each, 0) for each in [*batches[-1], cohort]) > memory_gb(settings):
            batches.append([])
        batches[-1].append(cohort)
    return batches


def with_shared_memory(settings: Settings) -> Settings:
    """For one of the runs of a backfill, which go at once."""
    share = round(memory_gb(settings) / settings.operations.runs_at_once, 2)
    return settings.model_copy(update={"operations": settings.operations.model_copy(update={"memory_gb": share})})
