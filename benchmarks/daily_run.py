"""A daily run after one new day and some late events, against a full run.

python -m benchmarks.daily_run DATA DAY      DATA holds Parquet input tables, launches among them
"""

import shutil
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from benchmarks.harness import Cost, measure
from learnloop.home import Home
from learnloop.home.status import read_statuses


def unequal_tables(built: Path, other: Path) -> tuple[int, list[str]]:
    def rows(path: Path) -> pl.Series:
        return pl.read_parquet(path).hash_rows().sort()

    names = [path.relative_to(built) for path in built.rglob("*.parquet")]
    return len(names), [str(name) for name in names if not rows(built / name).equals(rows(other / name))]


def main(source: Path, day: date, folder: Path) -> None:
    data = shutil.copytree(
        source, folder / "data", ignore=shutil.ignore_patterns("launches.*"), copy_function=shutil.copyfile
    )
    launched, number = pl.col("launched_at"), pl.int_range(pl.len())

    def run(home: str, as_of: date, *options: str) -> Cost:
        command = ["run", str(data), "--home", str(folder / home), "--as-of", str(as_of), *options]
        return measure([sys.executable, "-m", "learnloop", *command])

    def export(is_known: pl.Expr) -> None:
        pl.scan_parquet(source / "launches.parquet").filter(is_known).sink_parquet(data / "launches.parquet")

    # One in a hundred launches of the last ten days comes late, and one in a thousand of a day a year ago.
    is_recent, is_old = launched >= day - timedelta(10), launched.dt.date() == day - timedelta(365)
    export((launched < day) & ~(is_recent & (number % 100 == 0)) & ~(is_old & (number % 1000 == 0)))
    full = run("home", day)
    export(launched < day + timedelta(1))
    daily = run("home", day + timedelta(1), "--no-retrain")
    statuses = read_statuses(Home(folder / "home"))
    run("fresh", day + timedelta(1), "--only", "features")

    for name, cost in (("Full", full), ("Daily", daily)):
        print(f"{name} run: {cost.wall_seconds:.0f} s, {cost.cpu_seconds:.0f} s of CPU, {cost.peak_gb:.1f} GB")
    shares = daily.wall_seconds / full.wall_seconds, daily.cpu_seconds / full.cpu_seconds
    print("The daily run takes {:.0%} of the time and {:.0%} of the CPU".format(*shares))
    slowest = sorted(statuses, key=lambda status: -status.seconds)[:10]
    print("Its slowest steps:", ", ".join(f"{status.name} {status.seconds:.1f} s" for status in slowest))
    cohorts = next(status.metrics for status in statuses if status.name == "cohort_features")
    print(f"It built {cohorts['cohorts_built']:.0f} cohorts and kept {cohorts['cohorts_unchanged']:.0f}")
    compared, unequal = unequal_tables(folder / "fresh" / "features", folder / "home" / "features")
    print(f"{len(unequal)} of {compared} feature files differ from a build from nothing", *unequal)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), date.fromisoformat(sys.argv[2]), Path(scratch))
