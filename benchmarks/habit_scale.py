"""The cost of fitting all three equations, with their trials on later days, at the paper's size and ten times that.

python -m benchmarks.habit_scale [TIMES]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.harness import measure
from learnloop_ml.simulate.truth import Truth
from tests.support.planted_habits import AS_OF, Planted, planted_tables

LEARNERS = 88_000
TRUTH = Planted(
    replace(Truth(), learner_sd=1.2, session_base=-0.3, tenure_effect=-1),
    persistence=0.95,
    taste_sd=0.5,
    appeal=(-4.15, -3.75, -2.95),
)


def write(folder: Path, learners: int) -> None:
    for name, table in planted_tables(learners, truth=TRUTH).items():
        table.sink_parquet(folder / f"{name}.parquet")


def fit(folder: Path) -> None:
    from learnloop_ml.habits.choice_fit import fit_choice
    from learnloop_ml.habits.settings import HabitsSettings
    from learnloop_ml.habits.usage_fit import fit_usage

    # Sampling is off, so that ten times the data is ten times the work.
    settings = HabitsSettings(max_learner_days=10**9, max_occasions=10**9)
    tables = {path.stem: pl.scan_parquet(path) for path in folder.iterdir()}
    usage = fit_usage(tables, AS_OF, settings)
    tables["choice_states"] = usage.model.predict(tables, AS_OF)["choice_states"].lazy()
    choice = fit_choice(tables, AS_OF, settings)
    print(f"{usage.parameters['learner_days']:,} days, {choice.parameters['occasions']:,} occasions", end="")


def main(times: int = 10) -> None:
    costs = []
    for learners in sorted({LEARNERS, times * LEARNERS}):
        with tempfile.TemporaryDirectory() as folder:
            measure([sys.executable, "-m", "benchmarks.habit_scale", "write", folder, str(learners)])
            costs.append(cost := measure([sys.executable, "-m", "benchmarks.habit_scale", "fit", folder]))
        spent = f"{cost.wall_seconds:.0f} s, {cost.cpu_seconds:.0f} CPU s, {cost.peak_gb:.1f} GB"
        print(f"{learners:,} learners, {cost.output}: {spent}", flush=True)
    usual, large = costs[0], costs[-1]
    print(f"{large.cpu_seconds / usual.cpu_seconds:.1f}× the CPU, {large.peak_gb / usual.peak_gb:.1f}× the memory")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", folder, learners]:
            write(Path(folder), int(learners))
        case ["fit", folder]:
            fit(Path(folder))
        case times:
            main(*map(int, times))
