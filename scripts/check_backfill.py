"""Backfills 12 cohorts through a running server while a reader holds the tables open, and compares with a full build.

python -m scripts.check_backfill
"""

import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import duckdb

from scripts.checks import Server, differences, learnloop, serving, tables, write_data


def check_backfill(server: Server, home: Path) -> str:
    """`home` holds a full build."""
    full_build = tables(home)
    files = sorted((home / "features").glob("*/[0-9]*.parquet"))
    for stamp in (home / "stamps").glob("*/[0-9]*"):
        stamp.unlink()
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        learnloop("run", write_data(Path(folder, "data")), "--home", home, "--only", "features")
        with serving(home, "ui") as server:
            print(check_backfill(server, home))
