"""Retention fits beside pymc-marketing and lifelines, from one row per subscriber, after a warm-up.

python -m benchmarks.retention_speed [SUBSCRIBERS]
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.harness import best_seconds, measure, peer_python

COHORTS = 24
Work = Callable[[], float]


def subscribers(count: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    cohort = rng.integers(COHORTS, size=count)
    lifetime, faced = rng.geometric(rng.beta(1.0, 3.0 + cohort / 12).clip(1e-9)), cohort + 2
    return {"cohort": cohort, "faced": faced, "periods": np.minimum(lifetime, faced), "has_left": lifetime <= faced}


def pymc_marketing(rows: dict[str, np.ndarray]) -> Work:
    import pandas as pd
    from pymc_marketing.clv import ShiftedBetaGeoModel

    # It counts the terms paid, so a subscriber who is still there has one more than the renewals faced.
    columns = {"recency": rows["periods"] + ~rows["has_left"], "T": rows["faced"] + 1, "cohort": rows["cohort"]}
    frame = pd.DataFrame(columns).rename_axis("customer_id").reset_index()

    def work() -> float:
        model = ShiftedBetaGeoModel()
        return float(model.fit(data=frame, method="map", progressbar=False).posterior["phi"].mean())

    return work


def lifelines(rows: dict[str, np.ndarray]) -> Work:
    from lifelines import WeibullFitter

    return lambda: float(1 - WeibullFitter().fit(rows["periods"], rows["has_left"]).predict(6))


def ours(rows: dict[str, np.ndarray]) -> dict[str, Work]:
    from learnloop_ml.retention.families import BETA_GEOMETRIC, DISCRETE_WEIBULL
    from learnloop_ml.retention.fitting import fit_curve, fit_curves
    from learnloop_ml.retention.lifetimes import Lifetimes

    def per_cohort() -> float:
        lifetimes = Lifetimes.from_durations(rows["periods"], rows["has_left"], group=rows["cohort"])
        return float(np.mean([1 - curve.survival(1) for curve in fit_curves(BETA_GEOMETRIC, lifetimes)]))

    def weibull() -> float:
        curve = fit_curve(DISCRETE_WEIBULL, Lifetimes.from_durations(rows["periods"], rows["has_left"]))
        return float(1 - curve.survival(6))

    return {"pymc-marketing": per_cohort, "lifelines": weibull}


PEERS = {
    "pymc-marketing": (pymc_marketing, "A beta-geometric per cohort", "mean first-period churn"),
    "lifelines": (lifelines, "One Weibull", "gone by period 6"),
}


def timed(work: Work) -> list[float]:
    answer = work()
    return [best_seconds(work), answer]


def main(count: int) -> None:
    rows = subscribers(count)
    print(f"{count:,} subscribers in {COHORTS} cohorts")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "rows.npz", **rows)
        for name, work in ours(rows).items():
            output = measure([peer_python(name, [name]), "-m", "benchmarks.retention_speed", name, file]).output
            (theirs, their_answer), (seconds, answer) = json.loads(output.splitlines()[-1]), timed(work)
            _, task, quantity = PEERS[name]
            print(f"{task}: {seconds:.4f} s; {name} {theirs:.2f} s, {theirs / seconds:.0f} times as long")
            print(f"  {quantity}: {answer:.4f}; {name} {their_answer:.4f}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(timed(PEERS[sys.argv[1]][0](dict(np.load(sys.argv[2]))))))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
