"""The three-step clustering: each series alone, each learner as a combination of centres, and the combinations."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from learnloop_ml.core.errors import NotEnoughData

SILHOUETTE_SAMPLE = 1500


@dataclass(frozen=True)
class Clusters:
    centres: np.ndarray
    silhouettes: dict[int, float]
    """For each number of clusters tried."""

    @classmethod
    def fit(cls, points: np.ndarray, max_clusters: int, seed: int) -> Self:
        """k-means, with the number of clusters that has the best silhouette on a sample."""
        # Sparse series repeat a great deal, so equal points are clustered once, with a weight.
        distinct, which, counts = _distinct(points)
        if len(distinct) == 1:
            return cls(distinct, {})
        drawn = np.random.default_rng(seed).permutation(which)[:SILHOUETTE_SAMPLE]
        sample, sample_counts = np.unique(drawn, return_counts=True)
        distances = cdist(distinct[sample], distinct[sample])
        centres, silhouettes = {}, {}
        for count in range(2, min(max_clusters, len(distinct)) + 1):
            labels = KMeans(count, n_init=3, random_state=seed).fit_predict(distinct, sample_weight=counts)
            # Threads add in any order, so the centres are taken again from the labels.
            members = (labels == np.unique(labels)[:, None]) * counts
            centres[count] = members @ distinct / members.sum(axis=1, keepdims=True)
            silhouettes[count] = silhouette(distances, labels[sample], sample_counts)
        return cls(centres[max(silhouettes, key=silhouettes.__getitem__)], silhouettes)

    def squared_distances(self, points: np.ndarray) -> np.ndarray:
        return cdist(points, self.centres, "sqeuclidean")

    def nearest_centres(self, points: np.ndarray) -> np.ndarray:
        return self.centres[self.squared_distances(points).argmin(axis=1)]


def silhouette(distances: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> float:
    """The mean silhouette, where each point stands for `counts` equal ones."""
    members = labels[:, None] == np.unique(labels)
    if members.shape[1] < 2:
        return 0.0
    sums, sizes = distances @ (members * counts[:, None]), counts @ members
    others = (members @ sizes) - 1
    within = sums[members] / np.maximum(others, 1)
    between = np.where(members, np.inf, sums / sizes).min(axis=1)
    return float(np.average((others > 0) * (between - within) / np.maximum(within, between), weights=counts))


@dataclass(frozen=True)
class SeriesClusters:
    """Step one, for one series."""

    mean: np.ndarray
    spread: np.ndarray
    typical_level: float
    clusters: Clusters

    @classmethod
    def fit(cls, shapes: np.ndarray, max_clusters: int, seed: int) -> Self:
        levels = shapes[:, 0][shapes[:, 0] > 0]
        typical_level = float(np.median(levels)) if len(levels) else 1.0
        points = _compressed(shapes, typical_level)
        mean, spread = points.mean(axis=0), points.std(axis=0)
        spread[spread < 1e-6] = 1
        return cls(mean, spread, typical_level, Clusters.fit((points - mean) / spread, max_clusters, seed))

    def centres_of(self, shapes: np.ndarray) -> np.ndarray:
        return self.clusters.nearest_centres((_compressed(shapes, self.typical_level) - self.mean) / self.spread)


@dataclass(frozen=True)
class Clustering:
    by_series: list[SeriesClusters]
    combined: Clusters

    @classmethod
    def fit(cls, shapes: list[np.ndarray], max_clusters: int, seed: int) -> Self:
        """`shapes` holds the shape parameters of each series."""
        by_series = [SeriesClusters.fit(each, max_clusters, seed) for each in shapes]
        combined = Clusters.fit(_combinations(by_series, shapes), max_clusters, seed)
        if len(combined.centres) < 2:
            raise NotEnoughData("it needs learners whose first 14 days differ")
        return cls(by_series, combined)

    def memberships(self, shapes: Iterable[np.ndarray]) -> np.ndarray:
        """Soft types, in proportion to 1 / (1 + distance²)."""
        closeness = 1 / (1 + self.combined.squared_distances(_combinations(self.by_series, shapes)))
        return closeness / closeness.sum(axis=1, keepdims=True)


def _combinations(by_series: list[SeriesClusters], shapes: Iterable[np.ndarray]) -> np.ndarray:
    return np.hstack([step.centres_of(each) for step, each in zip(by_series, shapes, strict=True)])


def _compressed(shapes: np.ndarray, typical_level: float) -> np.ndarray:
    """Logs keep a few very heavy or very bursty learners from taking a cluster each, whatever the series' unit."""
    return np.column_stack([np.log1p(shapes[:, 0] / typical_level), np.log1p(shapes[:, 1:3]), shapes[:, 3]])


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = np.ascontiguousarray(points.round(6) + 0.0).view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, first, which, counts = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
    return points[first], which, counts
