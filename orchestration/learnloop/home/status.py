"""What each step last did. The run's summary and the report are made from these records."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from learnloop.home import Home
from learnloop.home.store import Store
from learnloop.util.errors import UserError
from learnloop.util.files import write_text


class Comparison(BaseModel):
    """The winning candidate beside the naive baseline, on later days."""

    metric: str
    higher_is_better: bool
    winner: str
    score: float | None
    baseline: str | None
    baseline_score: float | None
    cases: int | None = None
    """The held-out learners or, for an outcome of yes or no, those with the rarer one."""
    is_clear: bool = False
    """The lead is beyond noise."""

    @property
    def is_ahead(self) -> bool | None:
        """None where there were too few held-out cases to give scores."""
        if self.score is None or self.baseline_score is None:
            return None
        return self.score > self.baseline_score if self.higher_is_better else self.score < self.baseline_score

    @property
    def beats_baseline(self) -> bool | None:
        return self.is_ahead and self.is_clear


class SavedChart(BaseModel):
    title: str
    reading: str
    figure_json: str


class Status(BaseModel):
    name: str
    title: str
    area: str
    state: Literal["ran", "skipped", "failed"] = "ran"
    reason: str = ""
    """Why it was skipped or failed. After a failure this may quote a learner."""
    redacted_reason: str | None = None
    as_of: date | None = None
    version: str | None = None
    """The data version of what it made, or set out to make."""
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0
    absent: dict[str, str] = {}
    comparison: Comparison | None = None
    metrics: dict[str, float | None] = {}
    notes: list[str] = []
    charts: list[SavedChart] = []
    warnings: list[str] = []
    """What the checks that do not block found."""
    blocked_by: str | None = None
    """The failed step that this one was skipped for. Its charts, if any, are from its last run on this day."""
    trained_as_of: date | None = None
    """The as-of day of the model in service, which may be older than this run."""
    run_url: str | None = None

    @property
    def safe_reason(self) -> str:
        """The reason for all that erasures do not reach: Dagster's log, the report and alerts."""
        return self.redacted_reason or self.reason

    def describes(self, store: Store) -> bool:
        """False for what is left from another day, other data or other definitions."""
        return self.as_of == store.manifest.as_of and self.version == store.versions.of_step(self.name)

    def save(self, home: Home) -> None:
        write_text(home.status / f"{self.name}.json", self.model_dump_json())


@contextmanager
def recording(home: Home, name: str, title: str, area: str) -> Iterator[Status]:
    """Give a status to fill in, and save it however the block ends."""
    status, started = Status(name=name, title=title, area=area), time.perf_counter()
    try:
        yield status
    except KeyboardInterrupt:
        status.state, status.reason = "failed", "it was interrupted"
        raise
    except BaseException as error:
        status.state = "failed"
        status.reason = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        if (safe := safe_message(error)) != status.reason:
            status.redacted_reason = safe
        raise
    finally:
        status.seconds = time.perf_counter() - started
        status.save(home)


def safe_message(error: BaseException) -> str:
    """An error's message, less whatever may quote a learner."""
    if isinstance(error, UserError):
        return error.safe
    if isinstance(error, OSError):
        return f"{type(error).__name__}: {error}"
    return f"{type(error).__name__}, whose message may quote a learner. `learnloop status` shows it."


def read_status(home: Home, name: str) -> Status | None:
    """None too if the file is damaged, so that the step runs again and writes another."""
    with suppress(FileNotFoundError, ValidationError):
        return Status.model_validate_json((home.status / f"{name}.json").read_bytes())
    return None


def read_statuses(home: Home) -> list[Status]:
    statuses = (read_status(home, path.stem) for path in home.status.glob("*.json"))
    return sorted(filter(None, statuses), key=lambda status: status.started_at)


def absence_reason(home: Home, name: str) -> str:
    """Why a table or a model does not exist."""
    reasons = (status.absent[name] for status in read_statuses(home) if name in status.absent)
    return next(reasons, f"the data does not support {name}")
