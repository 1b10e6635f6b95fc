"""Whole runs of this checkout beside those of an earlier commit, taking turns.

python -m benchmarks.against_release COMMIT DATA DAY [--backfill] [--learners 1000000]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import ROOT, Cost, measure, peer_python
from tests.support.product import differences, serving, tables, write_data

FIVE_ROWS = """learner_id,plan,starts_at,ends_at,price
a,monthly,2025-01-01,2025-02-01,10
a,monthly,2025-02-01,2025-03-01,10
b,monthly,2025-01-05,2025-02-05,10
c,monthly,2025-03-01,2025-04-01,10
d,monthly,2025-04-01,2025-05-01,10
"""


def release_python(commit: str, folder: Path) -> Path:
    source = folder / "source"
    source.mkdir()
    archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True, cwd=ROOT).stdout
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    return peer_python(f"learnloop-{commit}", ["--compile-bytecode", str(source)])


def main(options: argparse.Namespace, folder: Path) -> None:
    pythons = {"release": release_python(options.commit, folder), "checkout": Path(sys.executable)}

    def learnloop(side: str, home: str, *arguments: object) -> Cost:
        # -I keeps the checkout out of the release's path.
        python = [pythons[side], "-I"] if side == "release" else [pythons[side]]
        return measure([*python, "-m", "learnloop", *map(str, arguments), "--home", folder / side / home])

    def compare(work: str, run: Callable[[str], Cost]) -> None:
        old, new = run("release"), run("checkout")
        costs = (
            f"{cost.wall_seconds:.1f} s, {cost.cpu_seconds:.0f} CPU s, {cost.peak_gb:.1f} GB" for cost in (old, new)
        )
        print(f"| {work} | {' | '.join(costs)} | {old.wall_seconds / new.wall_seconds:.2f} |", flush=True)

    if not options.warm:
        for side in pythons:
            learnloop(side, "compiling", "demo", "--learners", 1000)

    print(f"| Work | {options.commit} | This checkout | Times faster |\n| --- | --- | --- | --- |")
    daily = ["run", options.data, "--as-of", options.day + timedelta(1), "--no-retrain"]
    compare("All areas", lambda side: learnloop(side, "home", "run", options.data, "--as-of", options.day))
    # The same champions and history, but no table.
    derived = shutil.ignore_patterns("features", "versions", "outputs", "raw", "intake")
    shutil.copytree(folder / "checkout" / "home", folder / "checkout" / "rebuilt", ignore=derived)
    compare("The next day, with --no-retrain", lambda side: learnloop(side, "home", *daily))
    compare("The same again, with nothing changed", lambda side: learnloop(side, "home", *daily))

    five = folder / "five"
    five.mkdir()
    (five / "contracts.csv").write_text(FIVE_ROWS)
    compare("A contracts file of five rows", lambda side: learnloop(side, "five", "run", five))
    if options.learners:
        title = f"The demo with {options.learners:,} learners"
        compare(title, lambda side: learnloop(side, "demo", "demo", "--learners", options.learners))
    if options.backfill:
        command = learnloop("checkout", "backfill", "run", write_data(folder / "simulated", 10_000)).wall_seconds
        ratio = backfill_seconds(folder / "checkout" / "backfill") / command
        print(f"A backfill of all assets takes {ratio:.1f} times the command line's {command:.0f} s")

    learnloop("checkout", "rebuilt", *daily)
    daily_tables, rebuilt = (tables(folder / "checkout" / home, ["outputs"]) for home in ("home", "rebuilt"))
    unequal = differences(daily_tables, rebuilt)
    print(f"{len(unequal)} of {len(rebuilt)} outputs of the daily run differ from a build from nothing", *unequal)


def backfill_seconds(home: Path) -> float:
    with serving(home, "ui") as server:
        for record in home.glob("versions/*/[0-9]*"):
            record.unlink()
        groups = {node["groupName"] for node in server.ask("{ assetNodes { groupName } }")}
        started = time.time()
        runs = server.finished(server.backfill(groups, partitioned_only=False))
    return float(max(run["endTime"] for run in runs) - started)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("data", type=Path)
    parser.add_argument("day", type=date.fromisoformat)
    parser.add_argument("--backfill", action="store_true", help="also time a backfill of 10,000 simulated learners")
    parser.add_argument("--learners", type=int, help="also time the demo with this many")
    parser.add_argument("--warm", action="store_true", help="both sides have compiled their kernels already")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
