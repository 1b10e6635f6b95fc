"""Per-learner Hawkes fits beside hawkesbook's `exp_mle`: python -m benchmarks.hawkes [VISITS...]

VISITS is a home's `features/visits` folder, from a log with clock times. Neither side's compilation is timed, and
hawkesbook's own likelihood judges both. It allows explosive processes, so ours is also run without its bound.
"""

import os
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import best_seconds, measure, peer_python
from learnloop_ml.timing.hawkes import Hawkes
from learnloop_ml.timing.histories import EventLog, Histories
from learnloop_ml.timing.settings import TimingSettings
from tests.support.planted_visits import draw_histories

TOLERANCE = 0.01
PEER = """
import sys, time
import hawkesbook, numpy as np

data = dict(np.load(sys.argv[1]))
histories = [(data["times"][a:b], end) for a, b, end in zip(data["starts"], data["stops"], data["ends"])]
hawkesbook.exp_mle(*histories[0])
started = time.perf_counter()
fits = [hawkesbook.exp_mle(*history) for history in histories]
seconds = time.perf_counter() - started
scores = [
    [hawkesbook.exp_log_likelihood(*history, fit) for history, fit in zip(histories, each)]
    for each in (fits, data["bounded"], data["unbounded"])
]
np.savez(sys.argv[1], seconds=seconds, scores=scores, is_stable=[alpha < beta for _, alpha, beta in fits])
"""


def simulated(learners: int, events: int) -> Histories:
    rng = np.random.default_rng(events)
    branching, decays = rng.uniform(0.1, 0.8, (learners, 1)), np.exp(rng.uniform(-2, 3, (learners, 1)))
    process = Hawkes(events / 365 * (1 - branching[:, 0]), branching, decays)
    histories = draw_histories(process, 365)
    return histories[histories.counts > 0]


def real(folder: str) -> Histories:
    log = EventLog(pl.scan_parquet(folder), "UTC")
    histories = log.before(log.known_before(log.events_by_day["day"][-1] + timedelta(1)))
    histories = histories[histories.counts >= TimingSettings().own_fit_visits]
    # hawkesbook scores the first event too, so the watch begins a day before it.
    return Histories(histories.times + 1, histories.starts, histories.stops, histories.ends + 1)


def compare(name: str, histories: Histories) -> None:
    def parameters(fit: Hawkes) -> np.ndarray:
        return np.column_stack([fit.base_rate, fit.branching * fit.decays, fit.decays])

    bounded, unbounded = (parameters(fit) for fit in (Hawkes.fit(histories), Hawkes.fit(histories, 1, 1e6)))
    ours = best_seconds(lambda: Hawkes.fit(histories))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "histories.npz"
        np.savez(file, bounded=bounded, unbounded=unbounded, **vars(histories))
        measure([peer_python("hawkesbook", ["hawkesbook"]), "-W", "ignore", "-c", PEER, file])
        peer = dict(np.load(file))
    gains, each = peer["scores"][1:] - peer["scores"][0], 1e6 / len(histories)
    as_good = gains > -TOLERANCE
    print(
        f"{name}: {len(histories):,} learners, {histories.counts.mean():.0f} events each\n"
        f"  a learner takes {ours * each:.1f} µs against {peer['seconds'] * each:,.0f}: "
        f"{peer['seconds'] / ours:.0f} times faster\n"
        f"  likelihood as good for {as_good[0].mean():.1%}, better for {(gains[0] > TOLERANCE).mean():.1%}; "
        f"as good for {as_good[0][peer['is_stable']].mean():.1%} where the peer's fit is stable, "
        f"and for {as_good[1].mean():.1%} of all without our bound"
    )


if __name__ == "__main__":
    if pl.thread_pool_size() > 1:
        # The library has as many threads as polars, which reads this as it is imported.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"POLARS_MAX_THREADS": "1"})
    print(f"One thread each. As good means within {TOLERANCE} in log-likelihood.")
    for learners, events in [(1000, 30), (1000, 120), (200, 1200)]:
        compare("simulated", simulated(learners, events))
    for folder in sys.argv[1:]:
        compare(folder, real(folder))
