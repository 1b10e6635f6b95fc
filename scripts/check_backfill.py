"""Backfills 12 cohorts through a running server while a reader holds the tables open, and compares with a full build.

python -m scripts.check_backfill
"""

import os
import signal
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import duckdb
from dagster import DagsterEventType, DagsterRunStatus, RunsFilter

from learnloop.defs.instance import open_instance
from learnloop.home import Home
from tests.support.product import Server, differences, learnloop, serving, tables, wait_for, write_data


def check_backfill(server: Server, home: Path) -> str:
    """`home` holds a full build."""
    full_build = tables(home)
    files = sorted((home / "features").glob("*/[0-9]*.parquet"))
    for record in (home / "versions").glob("*/[0-9]*"):
        record.unlink()
    stop, counts = threading.Event(), []

    def keep_reading() -> None:
        with duckdb.connect() as db:
            while not stop.wait(0.2):
                try:
                    counts.append(db.sql(f"select count(day) from '{home}/features/learner_days/*.parquet'").fetchall())
                except duckdb.Error as error:
                    counts.append([(str(error),)])

    with ExitStack() as stack:
        held = {path: stack.enter_context(path.open("rb")) for path in files}
        inodes = {path: path.stat().st_ino for path in files}
        (reader := threading.Thread(target=keep_reading)).start()
        stack.callback(reader.join)
        stack.callback(stop.set)
        runs = server.finished(server.backfill({"features"}, partitioned_only=True))
        assert all(file.read().endswith(b"PAR1") for file in held.values())
        assert all(path.stat().st_ino != inode for path, inode in inodes.items()), "a file was not built again"

    assert counts and all(count == counts[0] for count in counts), counts
    assert differences(tables(home), full_build) == []
    cohorts = {path.stem for path in files}
    at_once = max(sum(run["startTime"] <= one["startTime"] < run["endTime"] for run in runs) for one in runs)
    assert (len(cohorts), len(runs), at_once) == (12, 4, 4), (cohorts, runs)
    return f"12 cohorts in 4 runs at once; {len(files)} files equal a full build's; {len(counts)} reads were all whole."


def check_retry(server: Server, home: Path) -> str:
    """Kill the process of one run of a backfill."""
    full_build = tables(home)
    for record in (home / "versions").glob("*/[0-9]*"):
        record.unlink()
    backfill = server.backfill({"features"}, partitioned_only=True)
    with open_instance(Home(home)) as instance:

        def started_process() -> int | None:
            runs = instance.get_runs(
                RunsFilter(statuses=[DagsterRunStatus.STARTED], tags={"dagster/backfill": backfill})
            )
            events = (
                event for run in runs for event in instance.all_logs(run.run_id, of_type=DagsterEventType.STEP_START)
            )
            return next((event.dagster_event.pid for event in events), None)

        os.kill(wait_for("a run to start its step", started_process, every=0.1), signal.SIGKILL)
    runs = server.finished(backfill)
    assert sorted(run["status"] for run in runs) == ["FAILURE", *["SUCCESS"] * 4], runs
    assert differences(tables(home), full_build) == []
    return "A killed run was retried, and the tables are whole."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        # Runs on fewer learners can end before the next has started.
        learnloop("run", write_data(Path(folder, "data"), 30_000), "--home", home, "--only", "features")
        with serving(home, "ui") as server:
            print(check_backfill(server, home))
            print(check_retry(server, home))
