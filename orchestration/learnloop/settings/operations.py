from pydantic import Field

from learnloop_ml.core.settings import Section


class OperationsSettings(Section):
    """Schedules, checks, servers and limits."""

    daily_schedule: str = "0 4 * * *"
    """When to refresh features and scores, as a cron line in the configured zone."""
    weekly_schedule: str = "0 2 * * 0"
    """When to retrain, as a cron line in the configured zone."""
    runs_at_once: int = Field(4, ge=1)
    """How many runs of a backfill go at the same time. They divide the cohorts and the memory among them."""
    always_promote: bool = False
    """A new fit takes the champion's place even if it is clearly worse."""
    promotion_margin: float = Field(0.05, ge=0)
    """A new fit is clearly worse when its score falls behind the champion's by more than this share of that."""
    stale_after_days: int = Field(2, ge=1)
    """Warn when the newest activity is older than this by the clock."""
    overdue_after_hours: float = Field(26, gt=0)
    """A run is overdue when none has ended for this long. Raise it if runs are rarer than daily."""
    max_lost_share: float = Field(0.02, ge=0, le=1)
    """A run stops when a table has lost more than this share of the rows that the last good run had."""
    stall_days: int = Field(3, ge=1)
    """A run stops when a table has had no rows on this many days that would usually have some."""
    unaudited_tables: list[str] = []
    """Tables that may lose rows or stall without stopping a run, such as an export of the last 90 days."""
    volume_ratio: float = Field(3, gt=1)
    """Warn when a log's last day has this many times more, or fewer, rows than that weekday usually has."""
    drift_limit: float = Field(0.25, gt=0)
    """Warn when the population stability index of a score or a feature passes this."""
    memory_gb: float | None = Field(None, gt=0)
    """What a feature build may hold before it spills to disk. By default, half the machine's or container's memory."""
    host: str = "127.0.0.1"
    """The address on which `learnloop cluster` serves, and at which workers and links find MLflow."""
    mlflow_port: int | None = Field(None, ge=1, le=65535)
    """MLflow's port, which links to runs contain. By default each home has its own, between 15000 and 15999."""
    worker_timeout_seconds: int = Field(3600, ge=10)
    """A step that a worker has not finished in this time goes to another, in case its machine is lost."""
