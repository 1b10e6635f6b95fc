"""Households, their children, and who is friends with whom."""

import numpy as np
import polars as pl

from learnloop_ml.simulate.catalogue import SUBJECTS
from learnloop_ml.simulate.truth import Truth

PLACES = pl.DataFrame({"country": ["ES", "GB", "GR"], "timezone": ["Europe/Madrid", "Europe/London", "Europe/Athens"]})
CLASS_SIZE = 25


def draw_people(count: int, days: int, truth: Truth, rng: np.random.Generator) -> pl.DataFrame:
    """One row per learner, in order of sign-up, with the traits that no log shows."""
    household = np.repeat(np.arange(count), rng.choice([1, 2, 3], count, p=[0.72, 0.23, 0.05]))[:count]
    households = household[-1] + 1

    def shared(values: np.ndarray) -> np.ndarray:
        return values[household]

    growth = np.linspace(1, 1.6, days)
    people = pl.DataFrame(
        {
            "household": household,
            "first_day": shared(np.sort(rng.choice(days, households, p=growth / growth.sum()))),
            "age": rng.integers(4, 15, count),
            "contact_allowed": shared(rng.random(households) < 0.85),
            "motivation": truth.learner_sd * (0.6 * shared(rng.normal(size=households)) + 0.8 * rng.normal(size=count)),
            "loyalty": truth.loyalty_sd * rng.normal(size=count),
            "playfulness": rng.normal(size=count),
            "ability": rng.normal(size=count),
            "usual_hour": np.where(rng.random(count) < 0.25, rng.normal(9.5, 1, count), rng.normal(17.5, 1.5, count)),
            "favourite_subject": rng.integers(len(SUBJECTS), size=count),
        }
    )
    # A stream of their own keeps the other draws the same, whichever of these traits a business has.
    (extra,) = rng.spawn(1)
    paces = [truth.sprinter_share, truth.late_starter_share, 1 - truth.sprinter_share - truth.late_starter_share]
    people = people.with_columns(
        pace=extra.choice([1, -1, 0], count, p=paces),
        is_welcomed=pl.when(pl.col("first_day") >= days - truth.welcome_days).then(
            pl.lit(shared(extra.random(households) < 0.5))
        ),
    )
    return people.hstack(PLACES[shared(rng.choice(len(PLACES), households, p=[0.6, 0.25, 0.15]))]).with_row_index(
        "learner"
    )


def draw_links(people: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Keen learners befriend those who joined around the same time, and above all the keenest of them."""
    motivation, first_day = people["motivation"].to_numpy(), people["first_day"].to_numpy()
    learner = np.repeat(np.arange(len(people)), rng.poisson(np.exp(np.minimum(0.5 * motivation, 2) - 0.5)))
    met = np.minimum(
        learner[:, None] // CLASS_SIZE * CLASS_SIZE + rng.integers(CLASS_SIZE, size=(len(learner), 3)), len(people) - 1
    )
    other = met[np.arange(len(learner)), motivation[met].argmax(axis=1)]
    day = np.maximum(first_day[learner], first_day[other]) + rng.geometric(0.25, len(learner)) - 1
    return pl.DataFrame({"learner": learner, "other": other, "day": day}).filter(pl.col("learner") != pl.col("other"))
