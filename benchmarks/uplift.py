"""Uplift on Hillstrom's e-mail test, against EconML's causal forest, and the plain intervals against tea-tasting.

python -m benchmarks.uplift HILLSTROM

Each of six splits fits on half of the `womens` and `control` arms, and measures the gain in visits in the half of the
others that each model ranks highest. A time covers fitting and predicting; learnloop's includes its own validation.
"""

import json
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import measure, peer_python
from learnloop_ml.experiments.adjustment import usable_covariates
from learnloop_ml.experiments.uplift import fit_effects

PEER = ["econml==0.17.*", "tea-tasting==1.14.*", "pyarrow"]
ATTRIBUTES = ["recency", "history", "mens", "womens", "area", "newbie", "channel"]
AS_OF = date(2008, 3, 20)
SPLITS = 6


def top_half_gain(rows: pl.DataFrame, score: np.ndarray) -> float:
    """In points. Ties are broken at random."""
    order = np.lexsort([np.random.default_rng(0).random(len(rows)), -score])
    rates = dict(rows[order[: len(rows) // 2]].group_by("variant").agg(pl.col("active").mean()).rows())
    return 100 * (rates["womens"] - rates["control"])


def run_pipeline(data: str, home: Path) -> None:
    attributes = f"intake.learner_attributes={json.dumps(ATTRIBUTES)}"
    command = ["run", data, "--home", home, "--as-of", str(AS_OF), "--only", "experiments", "--set", attributes]
    cost = measure([sys.executable, "-m", "learnloop", *command])
    print(f"The whole command: {cost.cpu_seconds:.1f} CPU s, {cost.peak_gb:.1f} GB")


def compare(home: Path, python: Path) -> None:
    results = pl.read_parquet(home / "outputs/experiment_results.parquet")
    print(*results["sentence"], sep="\n")
    observed = pl.read_parquet(home / "features/experiment_learners.parquet")
    pair = observed.filter(pl.col("variant") != "mens")
    halves = {f"train_{seed}": np.random.default_rng(seed).random(len(pair)) < 0.5 for seed in range(SPLITS)}
    pair.with_columns(**halves).write_parquet(home / "pair.parquet")
    peer = json.loads(measure([python, Path(__file__).with_name("uplift_peer.py"), home]).output)

    ours = results.select("variant", "metric", "unadjusted_effect", "unadjusted_lower", "unadjusted_upper").rows()
    gaps = [
        np.abs(np.subtract(figures, peer["intervals"][variant][metric])).max() for variant, metric, *figures in ours
    ]
    print(f"{len(gaps)} unadjusted effects and intervals differ from tea-tasting's by at most {max(gaps):.1e}")

    rows = []
    for is_training, forest, forest_seconds in zip(halves.values(), peer["effects"], peer["seconds"], strict=True):
        training, held_out = pair.filter(is_training), pair.filter(~is_training)
        started = time.process_time()
        effects = fit_effects(training, "active", usable_covariates(training)).predict(held_out)
        seconds = time.process_time() - started
        gains = [top_half_gain(held_out, score) for score in (effects, np.array(forest))]
        rows.append([*gains, seconds, forest_seconds])
        print("gain {:.2f} against {:.2f} points, in {:.3f} against {:.3f} CPU s".format(*rows[-1]))
    gain, forest_gain, seconds, forest_seconds = np.mean(rows, axis=0)
    print(f"learnloop {gain:.2f}, the forest {forest_gain:.2f}; {forest_seconds / seconds:.1f} times as fast")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run_pipeline(sys.argv[1], Path(folder))
        compare(Path(folder), peer_python("econml", PEER))
