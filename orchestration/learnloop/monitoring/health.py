"""What is wrong with a home, judged by the clock."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from filelock import Timeout

from learnloop.home import Home
from learnloop.home.runs import Runs, WholeRun, read_runs
from learnloop.settings import Settings
from learnloop.util.clock import ago, moment


@dataclass(frozen=True)
class Problem:
    kind: Literal["failed", "stopped", "overdue", "stale", "look back"]
    key: str
    """The same for as long as the problem is, so that it is told once."""
    lines: list[str]
    """None names a learner."""
    is_news: bool = True
    """False for what the operator brought about, knowingly."""


@dataclass(frozen=True)
class Health:
    runs: Runs
    is_running: bool
    problems: list[Problem]

    @property
    def age(self) -> str:
        """How old the results are, as a sentence."""
        good = self.runs.last_good
        if good is None or good.ended_at is None:
            return "No run has succeeded yet."
        return f"The last good run was as of {good.as_of}, and ended on {moment(good.ended_at)}, {ago(good.ended_at)}."


def check_health(home: Home, settings: Settings) -> Health:
    runs, now = read_runs(home), datetime.now(UTC)
    if (run := runs.last) is None:
        return Health(runs, False, [])
    is_running = run.ended_at is None and _is_attended(home, run)
    problems = [] if is_running or run.state == "good" else [_bad_run(run)]

    last_sign = run.ended_at or run.started_at
    if now - last_sign > timedelta(hours=settings.operations.overdue_after_hours):
        what = "The run that is going began" if is_running else "The last one was"
        problems.append(
            Problem("overdue", f"overdue {run.started_at}", [f"A run is overdue. {what} {ago(last_sign)}."])
        )

    if runs.is_look_back:
        line = (
            f"The home holds a look back, so nothing is sent or published from it. Run it as of {runs.newest_as_of} or "
            "later, or with --accept-input and no --as-of to take it back to the day on which its data ends."
        )
        problems.append(Problem("look back", "look back", [line], is_news=False))
    elif run.state == "good" and run.as_of:
        zone, limit = ZoneInfo(settings.timezone), settings.operations.stale_after_days
        if (days := (now.astimezone(zone).date() - run.as_of).days) > limit:
            line = f"The results are as of {run.as_of}, {days} days ago, so see that DATA is still being exported."
            # Data that was old when it came is being studied, and is not late.
            was_fresh = (((runs.newest_since or now).astimezone(zone)).date() - run.as_of).days <= limit
            problems.append(Problem("stale", f"stale {run.as_of}", [line], is_news=was_fresh))
    return Health(runs, is_running, problems)


def _bad_run(run: WholeRun) -> Problem:
    lines = [run.outcome, *(run.problems if run.ended_at else ["Its process was killed."])]
    return Problem("stopped" if run.was_stopped else "failed", f"run {run.started_at}", lines)


def _is_attended(home: Home, run: WholeRun) -> bool:
    """Whether the command or the server that began the run is alive. Plain `dagster dev` holds no lock to tell by."""
    if run.lock:
        with suppress(Timeout), home.lock(run.lock).acquire(timeout=0):
            # It may have ended a moment ago.
            return read_runs(home).last != run
    return True
