"""How much a feature build may hold before it spills to disk."""

from learnloop.settings import Settings
from learnloop.util.database import available_gb


def memory_gb(settings: Settings) -> float:
    """A limit near what a build needs makes DuckDB partition its joins, which is slower and saves no memory."""
    return settings.operations.memory_gb or round(available_gb() / 2, 2)


def with_shared_memory(settings: Settings) -> Settings:
    """For one of the runs of a backfill, which go at once."""
    share = round(memory_gb(settings) / settings.operations.runs_at_once, 2)
    return settings.model_copy(update={"operations": settings.operations.model_copy(update={"memory_gb": share})})
