"""Time the command line from a cold start, with the slowest steps.

python -m benchmarks.whole_runs demo --learners 100000
python -m benchmarks.whole_runs run DATA
"""

import sys
import tempfile

from benchmarks.harness import best_seconds, measure
from learnloop.home import Home
from learnloop.home.status import read_statuses

LEARNLOOP = [sys.executable, "-m", "learnloop"]


def main() -> None:
    print(f"--help: {best_seconds(lambda: measure([*LEARNLOOP, '--help'])):.2f} s")
    with tempfile.TemporaryDirectory() as root:
        cost = measure([*LEARNLOOP, *sys.argv[1:], "--home", root])
        print(
            f"{' '.join(sys.argv[1:])}: {cost.wall_seconds:.0f} s, {cost.cpu_seconds:.0f} CPU s, {cost.peak_gb:.1f} GB"
        )
        for status in sorted(read_statuses(Home(root)), key=lambda status: -status.seconds)[:12]:
            print(f"{status.seconds:7.1f} s  {status.name}")


if __name__ == "__main__":
    main()
