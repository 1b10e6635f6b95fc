"""Every area through the command line, a running Dagster server and the library.

python -m benchmarks.interfaces DATA
"""

import shutil
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.harness import measure
from learnloop.areas import area_names
from learnloop.defs.graph import Graph
from learnloop.home import Home
from learnloop.home.status import read_statuses
from learnloop_ml.core.errors import if_supported
from tests.support.product import LEARNLOOP, free_port, serving, wait_for

ROWS = ["intake", "features", *area_names(), "report", "start to end"]


def by_area(home: Home, since: datetime, seconds: float) -> Counter[str]:
    spent = Counter({"start to end": seconds})
    for status in read_statuses(home):
        assert status.state != "failed", status
        spent[status.area] += status.seconds * (status.started_at >= since)
    return spent


def forget_tables(home: Home) -> None:
    """Each interface then has all the work to do."""
    for name in ("intake", "raw", "versions", "models"):
        shutil.rmtree(home.root / name)


def command_line(data: Path, home: Home) -> Counter[str]:
    started = datetime.now(UTC)
    return by_area(home, started, measure([*LEARNLOOP, "run", data, "--home", home.root]).wall_seconds)


def library(home: Home) -> Counter[str]:
    """The fits and predictions alone, on the published tables."""
    settings, spent = home.settings(), Counter[str]()
    catalogue = Graph(home, settings).catalogue
    store = catalogue.open(home, settings)
    for name, step in catalogue.steps.items():
        cohorts = store.cohorts() if getattr(step, "by_cohort", False) else None
        inputs, started = catalogue.inputs(step, store, settings, cohorts), time.perf_counter()
        if_supported(step.run, inputs)
        spent[catalogue.areas[name]] += time.perf_counter() - started
    return spent + Counter({"start to end": spent.total()})


def dagster(home: Home) -> Counter[str]:
    """The weekly schedule on a real tick, and then backfills as the lineage graph launches them."""
    tick = (datetime.now(UTC) + timedelta(seconds=90)).replace(second=0, microsecond=0)
    home.default_config.write_text(
        f'[operations]\nmlflow_port = {free_port()}\nweekly_schedule = "{tick.minute} {tick.hour} * * *"'
    )
    started = time.perf_counter()
    with serving(home.root, "ui") as server:
        print(f"`learnloop ui` answers after {time.perf_counter() - started:.0f} s")
        listing = (home.versions / "data.listing").read_bytes()
        forget_tables(home)
        # Without this a sensor would take the files for new, and start a run of its own.
        home.versions.mkdir()
        (home.versions / "data.listing").write_bytes(listing)
        [run] = wait_for("the schedule", lambda: [run for run in server.runs() if is_weekly(run)], 7200, every=5)
        assert run["status"] == "SUCCESS", run
        spent = by_area(home, tick, run["endTime"] - tick.timestamp())

        for title, groups in [("the feature tables", {"features"}), ("all assets", {*ROWS, "operations"})]:
            for record in home.versions.glob("*/[0-9]*"):
                record.unlink()
            started = time.time()
            runs = server.finished(server.backfill(groups, partitioned_only=groups == {"features"}))
            seconds = max(run["endTime"] for run in runs) - started
            print(f"A backfill of {title} for every cohort takes {seconds:.0f} s in {len(runs)} runs")
    return spent


def is_weekly(run: dict) -> bool:
    return run["jobName"] == "weekly" and run["endTime"] is not None


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as root:
        home = Home(root)
        columns = {"command line": command_line(data, home), "library": library(home), "schedule": dagster(home)}
    print(f"{'seconds':14}", *(f"{name:>13}" for name in columns))
    for row in ROWS:
        print(f"{row:14}", *(f"{spent[row]:13.1f}" for spent in columns.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
