"""Which courses go with staying, among subscribers who are otherwise alike. It is an association, and no effect."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

from learnloop_ml.core.errors import DidNotConverge, NotEnoughData

FEWEST_LEARNERS, MOST_COURSES, MOST_LEVELS, MOST_LEARNERS = 20, 100, 20, 100_000
ALIKE_IN = ["plan", "cohort", "country", "program"]
COURSE_SD, CONTROL_SD = 0.3, 2.0
"""Of the normal priors on the log-odds. The narrow one keeps a few lucky learners from making a course look good."""


def course_associations(outcomes: pl.DataFrame, level: float) -> pl.DataFrame:
    """The table `course_retention`, from `learner_outcomes`.

    One logistic regression of the first renewal has a term for each course, beside those for `ALIKE_IN`, active days
    and the number of courses. So a course is compared with another in its place, and not with studying less.
    """
    learners = outcomes.drop_nulls(["has_renewed", "early_courses"])
    learners = learners.gather_every(learners.height // MOST_LEARNERS + 1)
    sizes = learners["early_courses"].explode().value_counts(name="learners")
    sizes = sizes.filter(pl.col("learners").is_between(FEWEST_LEARNERS, learners.height - FEWEST_LEARNERS))
    courses = sizes.sort("learners", "early_courses", descending=True)["early_courses"][:MOST_COURSES].to_list()
    if not courses or learners["has_renewed"].n_unique() < 2:
        raise NotEnoughData(
            f"it needs a course that {FEWEST_LEARNERS} took before a first renewal, and as many did not"
        )

    taken = np.column_stack([learners["early_courses"].list.contains(course).to_numpy() for course in courses])
    controls, renewed = _controls(learners), learners["has_renewed"].to_numpy()
    design = np.column_stack([taken, controls])
    effects, covariance = _logistic(
        design, renewed, np.repeat([COURSE_SD, CONTROL_SD], [len(courses), controls.shape[1]])
    )
    log_odds, margins = design @ effects, ndtri((1 + level) / 2) * np.sqrt(covariance.diagonal())
    rows = []
    for course, takers, effect, margin in zip(courses, taken.T, effects, margins, strict=False):
        without = log_odds[takers] - effect
        gains = [np.mean(expit(without + each) - expit(without)) for each in (effect, effect - margin, effect + margin)]
        rows.append((course, int(takers.sum()), renewed[takers].mean(), *gains))
    return pl.DataFrame(rows, ["course", "learners", "renewed", "difference", "lower", "upper"], orient="row")


def _controls(learners: pl.DataFrame) -> np.ndarray:
    days, courses = np.log1p(learners["early_active_days"].to_numpy()), learners["early_courses"].list.len().to_numpy()
    columns = [np.ones(learners.height)]
    columns += [(each - each.mean()) / (each.std() or 1) for each in (days, days**2, np.log(courses), courses)]
    for name in ALIKE_IN:
        levels = learners[name].drop_nulls().value_counts().sort("count", name, descending=True)[name][:MOST_LEVELS]
        columns += [learners[name].eq_missing(each).to_numpy() for each in levels]
    return np.column_stack(columns)


def _logistic(design: np.ndarray, labels: np.ndarray, prior_sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior's mode and its covariance there, by Newton's method."""
    effects = np.zeros(design.shape[1])
    for _ in range(50):
        chance = expit(design @ effects)
        precision = (design.T * chance * (1 - chance)) @ design + np.diag(prior_sd**-2)
        step = np.linalg.solve(precision, design.T @ (labels - chance) - effects / prior_sd**2)
        effects += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            return effects, np.linalg.inv(precision)
    raise DidNotConverge("the regression on courses found no maximum")
