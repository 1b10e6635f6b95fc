"""Three-step clustering beside a plain version: python -m benchmarks.clustering [LEARNERS]

The plain version fits each series with scipy's `curve_fit` and picks K with scikit-learn's k-means and silhouette. It
is timed on a sample. Only its curve fits are scaled up to all learners, which favours it, as k-means grows too and the
silhouette grows with the square. Ours runs whole, from the feature table to every learner's type.
"""

import resource
import sys
import time
import warnings

import numpy as np
from scipy.optimize import curve_fit
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import scale

from learnloop_ml.segments.learner_types import fit_types
from learnloop_ml.segments.settings import SegmentsSettings
from tests.support.planted_types import AS_OF, as_tables, draw_series

SERIES, SAMPLE = 12, 1000
DAYS = np.arange(1, 15)


def plain_shape(values: np.ndarray) -> list[float]:
    if not values.any():
        return [0, 0, 0, 0]
    try:
        curve = values.cumsum() / values.sum()
        q, phi = curve_fit(lambda day, q, phi: expit(q * (day - phi)), DAYS, curve, p0=[1, 7])[0]
    except RuntimeError:
        q, phi = 10, values.argmax()
    return [values.mean(), np.abs(np.diff(values)).sum() / values.mean(), q, phi]


def plain_clusters(points: np.ndarray) -> KMeans:
    fits = [KMeans(count, n_init=3, random_state=0).fit(points) for count in range(2, 7)]
    return max(fits, key=lambda fit: silhouette_score(points, fit.labels_))


def main(learners: int = 500_000) -> None:
    warnings.simplefilter("ignore")
    types, counts = draw_series(learners, SERIES)

    started = time.process_time()
    shapes = [np.array([plain_shape(values) for values in series[:SAMPLE].astype(float)]) for series in counts]
    fitted = time.process_time()
    by_series = [plain_clusters(scale(each)) for each in shapes]
    labels = plain_clusters(np.hstack([fit.cluster_centers_[fit.labels_] for fit in by_series])).labels_
    plain = (fitted - started) * learners / SAMPLE + time.process_time() - fitted
    print(
        f"plain      {plain:7.0f} CPU s (scaled from {SAMPLE:,}), ARI {adjusted_rand_score(types[:SAMPLE], labels):.3f}"
    )

    tables = as_tables(counts)
    del counts
    started, started_wall = time.process_time(), time.perf_counter()
    found = fit_types(tables, SegmentsSettings(fortnights=1)).model.predict(tables, AS_OF)["learner_types"]
    ours, wall = time.process_time() - started, time.perf_counter() - started_wall
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"learnloop  {ours:7.1f} CPU s ({wall:.1f} s wall), ARI {adjusted_rand_score(types, found['learner_type']):.3f}"
    )
    print(
        f"{learners:,} learners, {SERIES} series: {plain / ours:.0f} times faster; peak {peak_gb:.1f} GB with the data"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
