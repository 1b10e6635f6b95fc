"""Experiments whose true effects are known."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from learnloop_ml.experiments.outcomes import observe
from learnloop_ml.experiments.results import analyse
from learnloop_ml.experiments.settings import ExperimentsSettings

START = date(2025, 1, 1)


def day(number):
    return START + timedelta(number)


def planted(households, lift, seed=0, entry_days=1, share=0.5, growth=0.0):
    """Pairs of siblings who behave alike. `lift` is added to the daily chance of activity, for 14 days.

    `lift` may be a function of the learner's age, and `share` one of the day of entry. `growth` raises the activity of
    later entrants. Returns the assignments and the tables.
    """
    rng, count = np.random.default_rng(seed), 2 * households
    entry = np.repeat(rng.integers(entry_days, size=households), 2)
    keenness = np.repeat(rng.uniform(0.1, 0.6, households), 2)
    is_treated = np.repeat(rng.random(households), 2) < (share(entry) if callable(share) else share)
    age, offsets = rng.integers(5, 15, count), np.arange(-28, 14)
    change = is_treated * (lift(age) if callable(lift) else lift) + growth * entry
    who, when = np.nonzero(rng.random((count, len(offsets))) < keenness[:, None] + np.outer(change, offsets >= 0))
    ids = pl.Series("learner_id", np.arange(count)).cast(pl.String)
    assignments = pl.DataFrame(ids).with_columns(
        experiment=pl.lit("test"),
        variant=np.where(is_treated, "new", "control"),
        assigned_on=np.datetime64(START) + entry,
        household=np.arange(count) // 2,
    )
    active_days = pl.LazyFrame({"learner_id": ids[who], "day": np.datetime64(START) + entry[who] + offsets[when]})
    return assignments, {
        "learners": pl.LazyFrame(ids).with_columns(signed_up_on=day(-28), age=age),
        "active_days": active_days.with_columns(sessions=1, launches=0, minutes=10.0),
    }


def analysed(assignments, tables, as_of, **settings):
    chosen = ExperimentsSettings(**settings)
    return analyse(observe(assignments, tables, as_of, chosen), as_of, chosen)


def result(assignments, tables, as_of, metric="active_days", **settings):
    return analysed(assignments, tables, as_of, **settings).results.filter(metric=metric).row(0, named=True)
