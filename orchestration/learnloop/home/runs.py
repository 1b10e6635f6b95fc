"""The last whole run, and the last good one. Whatever acts on the results asks here whether it may.

A whole run begins when the input is read. It is judged by its steps' statuses, since it may span several Dagster runs.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from learnloop.home import Home
from learnloop.home.baseline import keep_baseline
from learnloop.home.status import Status, read_status, read_statuses
from learnloop.home.store import open_last_run
from learnloop.util.clock import moment
from learnloop.util.errors import UserError
from learnloop.util.files import write_if_changed


class WholeRun(BaseModel):
    state: Literal["unfinished", "good", "failed"] = "unfinished"
    """Good means that every step ran, or was skipped because the data cannot support it."""
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    ended_at: datetime | None = None
    """None while it is going, and after it was killed."""
    as_of: date | None = None
    """None until its input is accepted."""
    steps: list[str] = []
    """Those that it set out to run."""
    was_stopped: bool = False
    """It failed because the audit refused its input."""
    was_good: bool = False
    """It stays True if a later backfill fails."""
    problems: list[str] = []
    """A sentence for each failure. None names a learner."""
    lock: str | None = None
    """The home's lock that its command or server holds, which tells a run that is going from one that was killed."""

    @property
    def outcome(self) -> str:
        """For a run that is not good."""
        run = f"run of {moment(self.started_at)}"
        if self.was_good:
            return f"A step failed after the {run}."
        if self.was_stopped:
            return f"The {run} was stopped by its input."
        return f"The {run} {'failed' if self.state == 'failed' else 'did not finish'}."


class Runs(BaseModel):
    last: WholeRun | None = None
    last_good: WholeRun | None = None
    is_look_back: bool = False
    """The present input is as of a day before `newest_as_of`."""
    doubts: list[str] = []
    """What the audit found in the present input, and let through."""
    newest_as_of: date | None = None
    newest_since: datetime | None = None
    """When the home reached `newest_as_of`."""

    def why_not_to_act(self) -> str | None:
        """Why nothing may be sent or published from the home, as a clause. None after a good run of the newest day."""
        if self.last is None:
            return "no whole run has finished in this home"
        if self.last.state == "failed":
            return "the last run was stopped by its input" if self.last.was_stopped else "the last run failed"
        if self.last.state == "unfinished":
            return "the last run has not finished"
        if self.is_look_back:
            return f"the last run was a look back to {self.last.as_of}, in a home that has reached {self.newest_as_of}"
        return None


def read_runs(home: Home) -> Runs:
    with suppress(FileNotFoundError, ValidationError):
        return Runs.model_validate_json((home.root / "runs.json").read_bytes())
    # The record is damaged, or older than this release. The input and the risk history tell how far the home had come.
    days = [date.fromisoformat(path.stem) for path in home.history.glob("*/????-??-??.parquet")]
    if (intake := read_status(home, "intake")) and intake.as_of:
        days.append(intake.as_of)
    return Runs(newest_as_of=max(days, default=None))


@contextmanager
def updating_runs(home: Home) -> Iterator[Runs]:
    """Give the record to change, and save it if the block succeeds."""
    with home.lock("runs"):
        runs = read_runs(home)
        yield runs
        write_if_changed(home.root / "runs.json", runs.model_dump_json(indent=1))


def begin_run(home: Home, steps: Iterable[str], lock: str | None = None) -> None:
    with updating_runs(home) as runs:
        runs.last = WholeRun(steps=sorted(steps), lock=lock)


def note_stop(home: Home) -> None:
    with updating_runs(home) as runs:
        if runs.last:
            runs.last.was_stopped = True


def fail_run(home: Home, reason: str, started_at: datetime) -> None:
    """Record the failure of a run that began at `started_at`, unless one of its steps has told of it."""
    with updating_runs(home) as runs:
        if not (runs.last and runs.last.state == "failed" and runs.last.started_at >= started_at):
            now = datetime.now(UTC)
            runs.last = WholeRun(state="failed", started_at=started_at, ended_at=now, problems=[reason])


def note_input(home: Home, as_of: date, doubts: Iterable[str] = (), is_newest: bool = False) -> None:
    """Record the input that the run goes on with. `is_newest` takes the home back to its day, if that is earlier."""
    with updating_runs(home) as runs:
        if is_newest or runs.newest_as_of is None or as_of > runs.newest_as_of:
            runs.newest_as_of, runs.newest_since = as_of, datetime.now(UTC)
        runs.is_look_back, runs.doubts = as_of < runs.newest_as_of, list(doubts)
        if runs.last:
            runs.last.as_of = as_of


def end_run(home: Home, step_in_hand: str | None = None) -> Runs:
    """Judge the last whole run by what its steps, and any backfill since, have done. It may be called again."""
    with updating_runs(home) as runs:
        if (run := runs.last) is None or not run.steps:
            return runs
        statuses = {status.name: status for status in read_statuses(home) if status.name != step_in_hand}
        failed = [each for each in statuses.values() if each.state == "failed" and each.started_at >= run.started_at]
        run.problems = [f"{status.title}: {status.safe_reason.rstrip('.')}." for status in failed]
        run.ended_at = run.ended_at or datetime.now(UTC)
        if failed:
            run.state = "failed"
        elif run.was_good:
            run.state = "good"
        elif left := _steps_left(home, run, statuses):
            run.state = "unfinished"
            run.problems = [f"It ended with {len(left)} of its {len(run.steps)} steps not done."]
        else:
            if not runs.is_look_back:
                keep_baseline(home)
            run.state, run.was_good, run.ended_at = "good", True, datetime.now(UTC)
            runs.last_good = run.model_copy()
    return runs


def _steps_left(home: Home, run: WholeRun, statuses: dict[str, Status]) -> list[str]:
    try:
        store = open_last_run(home)
    except UserError:
        return run.steps

    def is_done(status: Status | None) -> bool:
        if status is None or status.state == "failed" or status.blocked_by:
            return False
        return status.started_at >= run.started_at or status.describes(store)

    return [name for name in run.steps if run.as_of is None or not is_done(statuses.get(name))]
