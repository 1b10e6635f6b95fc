"""The session equation beside NumPyro's NUTS, on the same small problem and the same priors.

python -m benchmarks.habit_nuts
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import measure, peer_python
from learnloop_ml.habits import daily, posterior
from learnloop_ml.habits.random_effect import BLOCK_DAYS
from learnloop_ml.habits.rows import numbered, numbered_learners
from learnloop_ml.simulate.truth import Truth
from tests.support.planted_habits import Planted, planted_tables

curves = replace(Truth(), trial_days=60, learner_sd=1.2, session_base=0, tenure_effect=-1)
tables = planted_tables(400, days=85, truth=Planted(curves, persistence=0.8))
days = numbered(tables["habit_days"], numbered_learners(tables)).drop_nulls("is_active")
timings = []
with threadpool_limits(1):
    for _ in range(4):
        started = time.process_time()
        ours = daily.DailyEquation.fit(days, "is_active")
        timings.append(time.process_time() - started)
layout, kernels = ours.layout, ours.layout.kernels

with tempfile.TemporaryDirectory() as folder:
    problem, answer = Path(folder, "problem.npz"), Path(folder, "answer.npz")
    np.savez(
        problem,
        bins=layout.bins(days).astype(int),
        waves=layout.waves,
        came=days["is_active"].to_numpy().astype(int),
        learner=days["learner"].to_numpy().astype(int),
        block=days["lifetime"].to_numpy() // BLOCK_DAYS,
        term=np.repeat(range(len(kernels)), [len(kernel.frequencies) for kernel in kernels]),
        frequencies=np.concatenate([kernel.frequencies for kernel in kernels]),
        usual=[(kernel.usual_amplitude, kernel.usual_length) for kernel in kernels],
        hyper_sds=[posterior.AMPLITUDE_LOG_SD, posterior.LENGTH_LOG_SD],
        shape_sds=daily.DailyLikelihood.shape_sds,
        highest=daily.HIGHEST_PERSISTENCE,
    )
    measure([peer_python("numpyro", ["numpyro"]), Path(__file__).with_name("habit_nuts_peer.py"), problem, answer])
    nuts = dict(np.load(answer))

print(f"{days['learner'].n_unique()} learners, {len(days):,} days, {layout.size} weights")
print(f"{'':16}{'largest gap, in NUTS sds':>26}{'our sd / NUTS sd':>20}")
fitted = layout.curves(ours.posterior)
for _, term, place in layout.terms():
    if term.is_curve:
        curve = fitted.filter(term=term.name)[1:]
        draws = nuts["weights"][:, place] @ (term.waves[1 : len(curve) + 1] - term.waves[0]).T
        gaps = np.abs(curve["effect"].to_numpy() - draws.mean(axis=0)) / draws.std(axis=0)
        widths = (curve["upper"] - curve["effect"]).to_numpy() / posterior.BAND / draws.std(axis=0)
        print(f"{term.name:16}{gaps.max():26.2f}{np.median(widths):20.2f}")
for name, (estimate, lower, upper) in zip(["spread", "persistence"], ours.parameters().values(), strict=True):
    mean, sd = nuts[name].mean(), nuts[name].std()
    print(f"{name:16}{abs(estimate - mean) / sd:26.2f}{(upper - lower) / 2 / posterior.BAND / sd:20.2f}")
print(f"NUTS, one chain of 1,000 + 1,000: {nuts['fewest_effective']:.0f} effective, {nuts['divergences']} divergent")
seconds = min(timings)
print(f"CPU seconds: ours {seconds:.2f}, NUTS {nuts['seconds']:.0f}, so {nuts['seconds'] / seconds:.0f} times faster")
