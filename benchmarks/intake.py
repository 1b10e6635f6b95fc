"""Loading clean CSV launches, against DuckDB's own typed read and write of the same file.

python -m benchmarks.intake [--rows N]
"""

import argparse
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.harness import measure

TYPES = {
    "learner_id": "varchar",
    "content_id": "varchar",
    "launched_at": "timestamp",
    "duration_seconds": "double",
    "completed": "boolean",
}


def write_launches(data: Path, rows: int) -> None:
    data.mkdir()
    duckdb.execute(f"""
        copy (
            select
                'u' || hash(n, 1) % 200000 as learner_id,
                'c' || hash(n, 2) % 5000 as content_id,
                timestamp '2023-01-01' + to_seconds(n * 60000000 // {rows} + (hash(n, 3) % 600)::bigint) as launched_at,
                hash(n, 4) % 9000 / 10 as duration_seconds,
                hash(n, 5) % 3 = 0 as completed
            from range({rows}) as numbers (n)
        ) to '{data / "launches.csv"}'""")


def with_duckdb(data: Path, out: Path) -> None:
    duckdb.execute(f"copy (from read_csv('{data / 'launches.csv'}', columns = {TYPES}, header = true)) to '{out}'")


def with_learnloop(data: Path, out: Path) -> None:
    from learnloop.home import Home
    from learnloop.intake.load import load_raw_tables
    from learnloop.settings import Settings

    load_raw_tables(data, Home(out), Settings())


def time_one(tool: str, folder: Path) -> None:
    """Print the wall and CPU seconds of one load. A tiny load comes first, to leave imports out."""
    load = with_duckdb if tool == "duckdb" else with_learnloop
    with TemporaryDirectory(dir=folder) as out:
        load(folder / "tiny", Path(out, "tiny"))
        wall, cpu = time.perf_counter(), time.process_time()
        load(folder / "data", Path(out, "whole.parquet"))
        seconds = [time.perf_counter() - wall, time.process_time() - cpu]
        written = Path(out, "whole.parquet", "" if tool == "duckdb" else "raw/launches.parquet")
        checksum = duckdb.sql(f"select sum(hash({', '.join(TYPES)})) from read_parquet('{written}')").fetchall()[0][0]
    print(json.dumps([*seconds, checksum]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    duckdb.execute("set enable_progress_bar = false")
    if options.one:
        time_one(options.one[0], Path(options.one[1]))
        return

    runs: dict[str, list[list[float]]] = {"duckdb": [], "learnloop": []}
    with TemporaryDirectory() as folder:
        write_launches(Path(folder, "tiny"), 10)
        write_launches(Path(folder, "data"), options.rows)
        for _ in range(3):
            for tool, results in runs.items():
                cost = measure([sys.executable, "-m", "benchmarks.intake", "--one", tool, folder])
                results.append([*json.loads(cost.output), cost.peak_gb])
    if len({checksum for results in runs.values() for _, _, checksum, _ in results}) > 1:
        raise SystemExit("The two wrote different rows.")
    best = {tool: [min(result[at] for result in results) for at in (0, 1)] for tool, results in runs.items()}
    print(f"{options.rows:,} rows, best of three")
    for tool, (wall, cpu) in best.items():
        print(f"{tool:<10} {wall:6.2f} s wall {cpu:6.2f} s CPU {max(run[3] for run in runs[tool]):5.2f} GB")
    wall, cpu = (ours / theirs for ours, theirs in zip(best["learnloop"], best["duckdb"], strict=True))
    print(f"ratio      {wall:6.2f}   wall {cpu:6.2f}   CPU (the goal is at most 2, within 2 GB)")


if __name__ == "__main__":
    main()
