"""Subscribers with known truths, as the tables that the library reads."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit

HIGH_END = [1000, 869, 743, 653, 593, 551, 517, 491, 468, 445, 427, 409, 394]
REGULAR = [1000, 631, 468, 382, 326, 289, 262, 241, 223, 207, 194, 183, 173]
"""Fader and Hardie 2007, Table 1."""

CHECK_VALUES = {
    "high_end": {
        "geometric": ([0.1033], -1637.09, 21.1),
        "discrete_weibull": ([0.1500, 0.7688], -1619.93, 9.8),
        "beta_geometric": ([0.6681, 3.8061], -1611.16, 2.8),
        "beta_discrete_weibull": ([0.2143, 1.4266, 1.7236], -1605.31, 1.3),
    },
    "regular": {
        "geometric": ([0.2260], -1794.62, 59.0),
        "discrete_weibull": ([0.3812, 0.5716], -1688.52, 13.9),
        "beta_geometric": ([0.7041, 1.1820], -1680.27, 1.5),
        "beta_discrete_weibull": ([0.4556, 0.7793, 1.2835], -1679.60, 1.4),
    },
}
"""Parameters and log-likelihood on seven periods, and the per-cent error on the next five."""


def month(number):
    return date(2020 + number // 12, number % 12 + 1, 1)


def draw_lifetimes(rng, size, churn=-1.0, spread=-1.2, shape=0.0):
    """Each subscriber draws a chance from a beta distribution, and then a discrete Weibull lifetime."""
    probability = rng.beta(expit(churn) * np.exp(-spread), expit(-churn) * np.exp(-spread), size).clip(1e-12, 1 - 1e-12)
    return np.ceil((rng.exponential(size=size) / -np.log1p(-probability)) ** np.exp(-shape)).clip(1, 1e6)


def cohort_counts(seed, truth=lambda cohort: {}, shock=lambda month: 0.0, cohorts=24, size=1000):
    """Monthly cohorts followed until a month after the last. A shock ends that share of spells in a calendar month."""
    rng, rows = np.random.default_rng(seed), []
    for cohort in range(cohorts):
        alive = draw_lifetimes(rng, size, **truth(cohort))
        for period in range(1, cohorts - cohort + 1):
            stays = (alive > period) & (rng.random(len(alive)) >= shock(cohort + period))
            if len(alive):
                rows.append((f"{month(cohort):%Y-%m}", period, month(cohort + period), len(alive), int((~stays).sum())))
            alive = alive[stays]
    return pl.DataFrame(rows, ["cohort", "period", "due_on", "at_risk", "leavers"], orient="row").with_columns(
        plan=pl.lit("monthly"),
        unit=pl.lit("renewal"),
        known_on=pl.col("due_on").dt.offset_by("15d"),
        **dict.fromkeys(["trial_active_days", "age", "is_promotion"], pl.lit(None, pl.Int32)),
    )


def library_tables(counts, as_of, subscribers):
    """`subscribers` are dicts that change a monthly subscriber who is due on the as-of day's morrow."""
    usual = {
        "day": as_of,
        "plan": "monthly",
        "unit": "renewal",
        "cohort": "2020-01",
        "period": 1,
        "price": 10.0,
        "term_starts_on": as_of,
        "paid_until": as_of.replace(day=as_of.day + 1),
        "term_days": 30,
        "term_months": 1.0,
        "has_asked_to_cancel": False,
        "trial_active_days": 0,
        "age": 9,
        "is_promotion": False,
    }
    clocks = pl.DataFrame([usual | {"learner_id": f"{at:05}"} | each for at, each in enumerate(subscribers)])
    past = counts.select("plan", "unit", "cohort").unique().with_columns(learner_id=pl.format("past {}", "cohort"))
    terms = pl.concat([clocks, past.with_columns(term_months=1.0, price=10.0)], how="diagonal")
    terms = terms.with_columns(earned="price")
    signals = {"has_renewed": pl.Boolean, "renewal_day": pl.Int32, "request_day": pl.Int32, "decisions": pl.Int64}
    return {
        "retention_counts": counts.lazy(),
        "subscriber_clocks": clocks.lazy(),
        "term_traits": terms.lazy(),
        "plan_moves": pl.LazyFrame(schema={"plan": pl.String}),
        "renewal_signals": pl.LazyFrame(schema=signals),
    }
