"""Decides whether new input may replace that of the last good run."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow.parquet as pq

from learnloop.home import Home
from learnloop.home.erasures import read_erasures
from learnloop.home.manifest import InputManifest
from learnloop.home.runs import read_runs
from learnloop.intake.audit.counting import DailyRows, RowCounter
from learnloop.intake.audit.losses import find_loss
from learnloop.intake.audit.stalls import Stall, find_stall
from learnloop.intake.exports import exports_in_use, tables_read
from learnloop.intake.merging.derived import DERIVED_TABLES
from learnloop.intake.merging.tables import Loaded
from learnloop.settings import Settings
from learnloop.settings.schema import LOGS, TABLES, InputTable
from learnloop.util.database import connect, literal, parquet
from learnloop.util.errors import UserError

ENDED_AFTER_DAYS = 90
"""A silence this long is no longer news."""
UNLISTED_LEARNERS = 20
MOST_FILES_NAMED = 3


class InputRefused(UserError):
    def __init__(self, changes: list[str]) -> None:
        super().__init__(
            f"The run was stopped before it changed any result, because {'; and '.join(changes)}. Mend the export, or "
            "let this change through with --accept-input (accept_input: true in Dagster's run configuration)."
        )


@dataclass
class Findings:
    """Clauses that name tables, files and days, and never a learner."""

    changes: list[str] = field(default_factory=list)
    """What stops a run, unless the user accepts it."""
    known: list[str] = field(default_factory=list)
    """The stalls that the last good run had already."""


def audit_input(
    home: Home, paths: Mapping[str, Path], loaded: Mapping[str, Loaded], settings: Settings, as_of: date | None
) -> Findings:
    """Compare each table in `paths` with the last good run's, and with its own rhythm. `as_of` is the day asked for."""
    with home.scratch() as scratch, closing(connect(scratch)) as db:
        audit = _Audit(home, RowCounter(db, settings.timezone), settings, as_of)
        findings, staff = Findings(), loaded.get("learners", Loaded()).staff
        derived = [f"from {export.table.name}" for export in exports_in_use(settings)]
        for name, table in tables_read(settings).items():
            if audit.covers(name) and (loss := audit.loss(table, paths[name], staff)):
                files = _changed_files(home, name, loaded.get(name, Loaded()), derived)
                # What follows from an export may shrink, as when a statement is voided. Its events may not.
                if files or not (derived and name in DERIVED_TABLES):
                    findings.changes.append(loss + files)
        stalls = audit.new_stalls(paths)
        earlier = audit.earlier_stalls() if stalls else {}
    for name, stall in stalls.items():
        if name not in earlier or earlier[name].since != stall.since:
            findings.changes.append(stall.describe(name))
        elif stall.days <= ENDED_AFTER_DAYS:
            findings.known.append(stall.describe(name))
    return findings


class _Audit:
    def __init__(self, home: Home, counter: RowCounter, settings: Settings, as_of: date | None) -> None:
        self.home, self.counter, self.limits, self.as_of = home, counter, settings.operations, as_of
        self.tomorrow = datetime.now(ZoneInfo(settings.timezone)).date() + timedelta(1)
        newest = read_runs(home).newest_as_of
        self.is_look_back = bool(as_of and newest and as_of < newest)
        snapshot = home.baseline / "snapshot.json"
        self.last_day = InputManifest.model_validate_json(snapshot.read_bytes()).as_of if snapshot.exists() else None

    def covers(self, name: str) -> bool:
        # An erasure outlasts its file.
        return name != "erasures" and name not in self.limits.unaudited_tables

    def loss(self, table: InputTable, path: Path, staff: frozenset[str]) -> str | None:
        earlier = self.home.baseline / f"{table.name}.parquet"
        if not earlier.exists() or earlier.samefile(path):
            return None
        if not {*table.required, *filter(None, [table.happened_at])} <= set(self.counter.columns(earlier)):
            return None  # The table was declared anew.
        # A look back may be given the files as they were then.
        end = self.as_of if self.as_of and self.is_look_back else self.tomorrow
        share = self.limits.max_lost_share
        if not find_loss(self.counter.rows(table, earlier), self.counter.rows(table, path), end, share):
            return None
        # Only now is it worth the time to leave out staff, erased learners, and repeats that an export has dropped.
        gone = staff | read_erasures(self.home).among(self.counter.learners(table, earlier))
        before, after = (self.counter.distinct_rows(table, each, gone) for each in (earlier, path))
        loss = find_loss(before, after, end, share)
        return loss.describe(table.name) if loss else None

    def new_stalls(self, paths: Mapping[str, Path]) -> dict[str, Stall]:
        logs = {name: self.counter.rows(TABLES[name], paths[name]) for name in LOGS}
        past = [day for rows in logs.values() for day in rows if day < self.tomorrow]
        if not past:
            return {}
        data_end = min(max(past) + timedelta(1), self.tomorrow - timedelta(1))
        if self.as_of and self.last_day and not self.is_look_back:
            return self._stalls(paths, min(self.as_of, self.tomorrow), logs)
        # Old files end where they end, whatever day they are run as of, and may have visits from long after that.
        end = min(self.as_of or data_end, data_end)

        def goes_on(stall: Stall) -> bool:
            return any(sum(stall.since <= day < end for day in rows) > stall.days / 3 for rows in logs.values())

        stalls = self._stalls(paths, end, logs)
        return {name: stall for name, stall in stalls.items() if stall.days <= ENDED_AFTER_DAYS or goes_on(stall)}

    def earlier_stalls(self) -> dict[str, Stall]:
        paths = {name: self.home.baseline / f"{name}.parquet" for name in ("learners", *LOGS)}
        if self.last_day is None or not all(path.exists() for path in paths.values()):
            return {}
        return self._stalls(paths, self.last_day, {name: self.counter.rows(TABLES[name], paths[name]) for name in LOGS})

    def _stalls(self, paths: Mapping[str, Path], end: date, logs: Mapping[str, DailyRows]) -> dict[str, Stall]:
        watched = {
            **logs,
            # Fixed terms, such as a semester's, are sold in a season. Only terms that renew have to keep coming.
            "contracts": self.counter.rows(TABLES["contracts"], paths["contracts"], "renews is not false"),
            "learners": self.counter.rows(TABLES["learners"], paths["learners"]),
        }
        stalls = {}
        for name, rows in watched.items():
            has_resumed = sum(end <= day < self.tomorrow for day in rows) >= self.limits.stall_days
            if self.covers(name) and not has_resumed and (stall := find_stall(rows, end, self.limits.stall_days)):
                stalls[name] = stall
        # Sign-ups may close. They have stalled only if newcomers go on appearing in the logs.
        if "learners" in stalls and self._unlisted_newcomers(paths, stalls["learners"].since) < UNLISTED_LEARNERS:
            del stalls["learners"]
        return stalls

    def _unlisted_newcomers(self, paths: Mapping[str, Path], since: date) -> int:
        events = " union all ".join(
            f"select learner_id, {TABLES[name].happened_at} as moment from {parquet(paths[name])}" for name in LOGS
        )
        newcomers = f"""
            select learner_id from ({events}) anti join {parquet(paths["learners"])} using (learner_id)
            group by 1 having min(moment) >= {literal(since)}"""
        return int(self.counter.db.execute(f"select count(*) from ({newcomers})").fetchall()[0][0])


def _changed_files(home: Home, table: str, loaded: Loaded, derived: list[str]) -> str:
    """The files that are gone or shorter, in brackets. A file may be renamed, so this alone is no accident."""
    path = home.baseline / "intake_files.parquet"
    earlier = pq.ParquetFile(path).read(["table", "file", "read"]).to_pylist() if path.exists() else []
    now = {account.file: account.read for account in loaded.accounts}
    changes = [
        f"{row['file']} has {now[row['file']]:,} rows where it had {row['read']:,}"
        if row["file"] in now
        else f"{row['file']} is gone"
        for row in earlier
        if row["table"] == table and row["file"] not in derived and now.get(row["file"], 0) < row["read"]
    ]
    if len(changes) > MOST_FILES_NAMED:
        changes[MOST_FILES_NAMED:] = [f"and {len(changes) - MOST_FILES_NAMED} more files"]
    return f" ({', '.join(changes)})" if changes else ""
