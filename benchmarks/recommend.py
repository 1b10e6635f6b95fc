"""Fitting and recommending for every learner, against RecTools' two-stage model.

python -m benchmarks.recommend DATA [AS_OF]

Both start from the feature tables. The peer's time leaves out reading them; learnloop's includes that, the comparison
of all its candidates on held-out days, and the explanations. Neither includes imports.
"""

import sys
import tempfile
import time
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import polars as pl

from benchmarks.harness import measure, peer_python

PEER = ["rectools[catboost]==0.19.*", "pyarrow<21"]


def fit_and_recommend(tables: Mapping[str, pl.LazyFrame], as_of: date) -> None:
    """Print the CPU seconds, the window's length and the number of learners served."""
    from learnloop_ml.recommend.training import fit_recommender

    started = time.process_time()
    model = fit_recommender(tables, as_of).model
    lists = model.predict(tables, as_of)["recommendations"]
    print(time.process_time() - started, model.window_days, (lists["rank"] == 1).sum())


def from_home(root: str) -> None:
    from learnloop.notebook import open_tables

    fit_and_recommend(*open_tables(root))


def main(data: str, as_of: str | None = None) -> None:
    python = peer_python("rectools", PEER)
    with tempfile.TemporaryDirectory() as home:
        day = ["--as-of", as_of] if as_of else []
        whole = measure([sys.executable, "-m", "learnloop", "run", data, "--home", home, "--only", "recommend", *day])
        ours = measure([sys.executable, "-m", "benchmarks.recommend", "--home", home])
        seconds, window_days, learners = ours.output.split()
        if not int(learners):
            raise SystemExit("Nothing is on offer on the as-of day, so name an earlier one.")
        script = Path(__file__).with_name("recommend_peer.py")
        peer = measure([python, script, Path(home, "features"), window_days, Path(home, "peer.parquet")])
    print(f"RecTools   {float(peer.output):5.1f} CPU s  {peer.peak_gb:.1f} GB")
    print(f"learnloop  {float(seconds):5.1f} CPU s  {ours.peak_gb:.1f} GB  for {int(learners):,} learners")
    print(f"learnloop takes {float(seconds) / float(peer.output):.2f} of the peer's time")
    print(f"The whole command, from the files: {whole.cpu_seconds:.1f} CPU s, {whole.peak_gb:.1f} GB")


if __name__ == "__main__":
    from_home(sys.argv[2]) if sys.argv[1] == "--home" else main(*sys.argv[1:])
