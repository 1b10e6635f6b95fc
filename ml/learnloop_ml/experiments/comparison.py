"""The difference between a variant and the control, with households as the sampled units."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm, t

# Intervals are narrowest, for their standard error, near this many households. Ten times fewer or more adds a tenth.
TUNED_HOUSEHOLDS = 2_000
PERIOD_LEARNERS = 200


@dataclass(frozen=True)
class Difference:
    effect: float
    standard_error: float
    degrees_of_freedom: float
    households: int

    def fixed_margin(self, error_rate: float) -> float:
        """Half of Welch's interval, which holds for one look only."""
        return float(t.isf(error_rate / 2, self.degrees_of_freedom) * self.standard_error)

    def sequential_margin(self, error_rate: float, growth: np.ndarray | float = 1.0) -> np.ndarray:
        """Half of an interval that holds over all looks at once, now or when the sample is `growth` times as large.

        It is the asymptotic confidence sequence of Waudby-Smith et al. (2024, theorem 2.2):
        SE · √((1 + 1/(nρ²)) · log((nρ² + 1)/α²)). Small samples get Student's quantile for the same tail.
        """
        log_odds = -2 * np.log(error_rate)
        information = self.households * growth * (log_odds + np.log(log_odds + 1)) / TUNED_HOUSEHOLDS
        multiple = np.sqrt((1 + 1 / information) * (np.log1p(information) + log_odds))
        widened = t.isf(np.maximum(norm.sf(multiple), 1e-30), self.degrees_of_freedom * growth)
        return widened * self.standard_error / np.sqrt(growth)


def periods(days: np.ndarray) -> np.ndarray:
    """Number the rows' days of assignment in runs that each hold some hundreds of learners."""
    _, day, sizes = np.unique(days, return_inverse=True, return_counts=True)
    earlier = np.cumsum(sizes) - sizes
    # The newest few learners join the run before theirs.
    run = np.minimum(earlier, max(len(days) - PERIOD_LEARNERS, 0)) // PERIOD_LEARNERS
    return np.unique(run, return_inverse=True)[1][day]


def group_means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each row, the mean of its group."""
    return np.bincount(group, values)[group] / np.bincount(group)[group]


def compare(
    outcome: np.ndarray, is_treated: np.ndarray, household: np.ndarray, period: np.ndarray | None = None
) -> Difference | None:
    """The difference in means per learner, with a cluster-robust standard error. None where an arm is too small.

    `household` and `period` number the rows' groups from 0. Without `period` this is the textbook comparison. With it,
    learners are compared with those assigned in the same period, so that a rollout from 10% to 50% is not mistaken for
    an effect, and no arm counts as less variable than the two together, since a small one may lack the rare big buyer.
    """
    within = np.zeros(len(outcome), int) if period is None else period
    weight = np.abs(is_treated - group_means(is_treated, within))
    centred = outcome - group_means(outcome, within)
    pooled_spread = np.mean(np.bincount(household, centred)[np.bincount(household) > 0] ** 2)

    means, scores, variances, shortfalls, sizes = [], [], [], [], []
    for members in (is_treated, ~is_treated):
        own = weight * members
        learners = np.bincount(household, own > 0)
        size = np.count_nonzero(learners)
        if size < 2:
            return None
        share = own / own.sum()
        mean = share @ centred
        score = np.bincount(household, share * (centred - mean)) * np.sqrt(size / (size - 1))
        if_pooled = pooled_spread * np.sum((np.bincount(household, share) / np.maximum(learners, 1)) ** 2)
        shortfall = 0 if period is None else max(if_pooled - score @ score, 0)
        means.append(mean)
        scores.append(score)
        variances.append(score @ score + shortfall)
        shortfalls.append(shortfall)
        sizes.append(size)

    # Subtracting the scores before squaring allows for siblings in different arms.
    variance = np.sum((scores[0] - scores[1]) ** 2) + sum(shortfalls)
    spread = sum(each**2 / (size - 1) for each, size in zip(variances, sizes, strict=True))
    degrees = sum(variances) ** 2 / spread if spread else min(sizes) - 1
    return Difference(float(means[0] - means[1]), float(np.sqrt(variance)), float(degrees), int(sum(sizes)))
