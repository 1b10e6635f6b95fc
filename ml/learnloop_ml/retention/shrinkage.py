"""Rates and means of groups, drawn towards one another as far as the groups are thin (empirical Bayes)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaincinv, betaln, expit, logit, ndtri

PRIOR_SIZES = (2, 100)
"""The prior counts for this many learners. The cap keeps groups that merely look alike from getting no interval."""
LEAST_SPREAD = 0.1
"""The same for means: groups are taken to differ by at least this share of the overall mean."""

Estimates = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Each group's estimate, and its lower and upper limits."""


def shrunk_rates(successes: np.ndarray, sizes: np.ndarray, level: float) -> Estimates:
    """Posteriors under the beta distribution of rates that makes the counts likeliest."""

    def prior(point: np.ndarray) -> tuple[float, float]:
        return np.exp(point[1]) * expit(point[0]), np.exp(point[1]) * expit(-point[0])

    def loss(point: np.ndarray) -> float:
        a, b = prior(point)
        return float(np.sum(betaln(a, b) - betaln(a + successes, b + sizes - successes)))

    # A prior made from the groups cannot know more than they do, nor be sure of a rate of 0 or 1.
    largest = np.clip(sizes.sum() / 4, *PRIOR_SIZES)
    surest = logit((sizes.sum() + 0.5) / (sizes.sum() + 1))
    start = [logit((successes.sum() + 0.5) / (sizes.sum() + 1)), np.log(largest) - 1]
    a, b = prior(minimize(loss, start, bounds=[(-surest, surest), np.log([PRIOR_SIZES[0], largest])]).x)
    yes, no = max(a, 0.5) + successes, max(b, 0.5) + sizes - successes
    return yes / (yes + no), betaincinv(yes, no, (1 - level) / 2), betaincinv(yes, no, (1 + level) / 2)


def shrunk_means(means: np.ndarray, sizes: np.ndarray, variance: float, level: float) -> Estimates:
    """Normal posteriors, with the spread between groups by DerSimonian and Laird (1986). `variance` is a learner's."""
    weights = sizes / max(variance, 1e-12)
    overall = np.average(means, weights=weights)
    excess = weights @ (means - overall) ** 2 - (len(means) - 1)
    between = excess / max(weights.sum() - weights @ weights / weights.sum(), 1e-12)
    between = max(between, (LEAST_SPREAD * overall) ** 2, 1e-12)
    precisions = 1 / (between + 1 / weights)
    own_share = between * precisions
    estimates = own_share * means + (1 - own_share) * np.average(means, weights=precisions)
    margin = ndtri((1 + level) / 2) * np.sqrt(own_share / weights + (1 - own_share) ** 2 / precisions.sum())
    return estimates, estimates - margin, estimates + margin
