"""The three-step clustering: each series alone, each learner as a combination of centres, and the combinations."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from learnloop_ml.core.errors import NotEnoughData

SILHOUETTE_SAMPLE = 1500
# Fixed units for log mean, log lag, log steepness and midpoint. Standardising would blow up one that is only noise.
SHAPE_UNITS = np.array([0.3, 1.5, 1.5, 3.0])


@dataclass(frozen=True)
class Clusters:
    centres: np.ndarray
    silhouettes: dict[int, float]
    """For each number of clusters tried."""

    @classmethod
    def fit(cls, points: np.ndarray, exact: np.ndarray, max_clusters: int, seed: int, min_clusters: int = 2) -> Self:
        """k-means on `points`, with the number of clusters whose silhouette is best among a sample of `exact`.

        Points that were snapped to centres coincide, and would always favour more clusters, so they are judged by
        where they were before.
        """
        # Sparse series repeat a great deal, so equal points are handled once, with a weight.
        first, which, counts = _distinct(points)
        distinct = points[first]
        if len(distinct) == 1:
            return cls(distinct, {})
        drawn = np.random.default_rng(seed).permutation(len(points))[:SILHOUETTE_SAMPLE]
        first, _, sample_counts = _distinct(exact[drawn])
        sample = drawn[first]
        distances = cdist(exact[sample], exact[sample])
        centres, silhouettes = {}, {}
        most = min(max_clusters, len(distinct))
        for count in range(min(min_clusters, most), most + 1):
            labels = KMeans(count, n_init=3, random_state=seed).fit_predict(distinct, sample_weight=counts)
            # Threads add in any order, so the centres are taken again from the labels.
            members = (labels == np.unique(labels)[:, None]) * counts
            centres[count] = members @ distinct / members.sum(axis=1, keepdims=True)
            silhouettes[count] = silhouette(distances, labels[which[sample]], sample_counts)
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

    typical_mean: float
    typical_shape: np.ndarray
    clusters: Clusters

    @classmethod
    def fit(cls, shapes: np.ndarray, max_clusters: int, seed: int) -> Self:
        used = shapes[shapes[:, 0] > 0] if shapes.any() else np.ones((1, 4))
        typical_mean, typical_shape = float(np.median(used[:, 0])), _logged(used).mean(axis=0)
        points = _points(shapes, typical_mean, typical_shape)
        return cls(typical_mean, typical_shape, Clusters.fit(points, points, max_clusters, seed))

    def points(self, shapes: np.ndarray) -> np.ndarray:
        return _points(shapes, self.typical_mean, self.typical_shape)


@dataclass(frozen=True)
class Clustering:
    by_series: list[SeriesClusters]
    combined: Clusters

    @classmethod
    def fit(cls, shapes: list[np.ndarray], max_clusters: int, seed: int, min_types: int = 2) -> Self:
        """`shapes` holds the shape parameters of each series."""
        by_series = [SeriesClusters.fit(each, max_clusters, seed) for each in shapes]
        exact = np.hstack([step.points(each) for step, each in zip(by_series, shapes, strict=True)])
        combined = Clusters.fit(_combinations(by_series, shapes), exact, max_clusters, seed, min_types)
        if len(combined.centres) < 2:
            raise NotEnoughData("it needs learners whose first 14 days differ")
        return cls(by_series, combined)

    def memberships(self, shapes: Iterable[np.ndarray]) -> np.ndarray:
        """Soft types, in proportion to 1 / (1 + distance²)."""
        closeness = 1 / (1 + self.combined.squared_distances(_combinations(self.by_series, shapes)))
        return closeness / closeness.sum(axis=1, keepdims=True)


def _combinations(by_series: list[SeriesClusters], shapes: Iterable[np.ndarray]) -> np.ndarray:
    return np.hstack(
        [step.clusters.nearest_centres(step.points(each)) for step, each in zip(by_series, shapes, strict=True)]
    )


def _logged(shapes: np.ndarray) -> np.ndarray:
    return np.column_stack([np.log1p(shapes[:, 1:3]), shapes[:, 3]])


def _points(shapes: np.ndarray, typical_mean: float, typical_shape: np.ndarray) -> np.ndarray:
    """A stray event has an extreme lag and steepness but tells little, so a shape counts as far as it has volume."""
    volume = shapes[:, [0]] / typical_mean
    return np.hstack([np.log1p(volume), np.minimum(2 * volume, 1) * (_logged(shapes) - typical_shape)]) / SHAPE_UNITS


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = np.ascontiguousarray(points.round(6) + 0.0).view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, first, which, counts = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
    return first, which, counts
