"""Kills runs at random moments, and checks that no table is lost or half-written and that the next run recovers.

python -m scripts.check_kills [KILLS]
"""

import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from learnloop.home import Home
from learnloop.home.status import read_statuses
from tests.support.product import AS_OF, LEARNLOOP, differences, is_same, learnloop, tables, write_data

# The runs alternate between two days, so that each has every table to replace.
DAYS = (AS_OF - timedelta(1), AS_OF)


def check_kills(folder: Path, kills: int) -> None:
    data, home = write_data(folder / "data"), folder / "home"

    def arguments(where: Path, day: date) -> list[str]:
        options = ["--only", "retention", "--set", "operations.always_promote=true"]
        return ["run", str(data), "--home", str(where), "--as-of", str(day), *options]

    good = {}
    for day in DAYS:
        learnloop(*arguments(folder / str(day), day))
        good[day] = tables(folder / str(day))

    def check_whole(before: set[str]) -> set[str]:
        found = tables(home)
        for name, table in found.items():
            assert any(name in each and is_same(table, each[name]) for each in good.values()), f"{name} is damaged"
        assert before.intersection(*good.values()) <= found.keys(), "a table was lost"
        return set(found)

    def recover(day: date) -> set[str]:
        learnloop(*arguments(home, day))
        assert differences(tables(home), good[day]) == []
        assert not [path for path in (home / "scratch").iterdir() if path.is_dir()]
        return set(good[day])

    # A random step, then a random part of the time that it last took, so that short steps are hit too.
    steps = ["Starting", *(status.title for status in read_statuses(Home(folder / str(AS_OF))))]
    seconds = dict.fromkeys(steps, 2.0)
    done, present = 0, set[str]()
    while done < kills:
        day, target = DAYS[done % 2], random.choice(steps)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen([*LEARNLOOP, *arguments(home, day)], **quiet) as run:
            step = "Starting"
            while step != target:
                started, following = time.monotonic(), run.stderr.readline().strip()
                assert following in steps, following + run.stderr.read()
                seconds[step], step = time.monotonic() - started, following
            try:
                assert run.wait(random.uniform(0, seconds[step])) == 0
            except subprocess.TimeoutExpired:
                os.killpg(run.pid, signal.SIGKILL)
                done += 1
                print(f"Kill {done}, in: {[step, *run.stderr.read().splitlines()][-1]}", flush=True)
        present = check_whole(present)
        if done == kills // 2 and run.returncode:
            present = recover(day)

    recover(DAYS[0])
    for limit in (20_000, 400_000):
        full = subprocess.run(
            [*LEARNLOOP, *arguments(home, DAYS[1])],
            capture_output=True,
            text=True,
            preexec_fn=lambda size=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )
        assert full.returncode, "the limit was not reached"
        print(f"With no file allowed over {limit:,} bytes: {(full.stderr + full.stdout).splitlines()[-1]}")
        present = check_whole(present)
    recover(DAYS[1])
    print(f"{kills} kills and two runs that could not write lost none of {len(present)} files, and each was recovered.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check_kills(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 20)
