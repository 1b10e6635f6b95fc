from datetime import date

import numpy as np
import polars as pl
import pytest

from learnloop_ml.simulate.business import simulate

AS_OF = date(2025, 1, 1)


@pytest.fixture(scope="module")
def tables():
    return simulate(30_000, AS_OF, days=400).tables


def test_trials_match_the_published_figures(tables):
    learners = tables["learners"].filter(pl.col("trial_ends_at") < AS_OF)
    days = (
        tables["sessions"]
        .join(learners, on="learner_id")
        .select("learner_id", day=(pl.col("started_at").dt.date() - pl.col("signed_up_at")).dt.total_days())
        .filter(pl.col("day") < 15)
        .with_columns(row=pl.col("learner_id").replace_strict(learners["learner_id"], range(len(learners))))
    )
    active = np.zeros((len(learners), 15))
    active[days["row"], days["day"]] = 1
    subscribed = learners["learner_id"].is_in(tables["contracts"]["learner_id"].implode()).to_numpy()

    assert subscribed.mean() == pytest.approx(0.053, abs=0.005)
    assert active[~subscribed].sum(axis=1).mean() == pytest.approx(3.2, abs=0.15)
    assert active[subscribed].sum(axis=1).mean() == pytest.approx(11.3, abs=0.4)
    adjacent = np.diagonal(np.corrcoef(active[:, 1:].T), offset=1)
    assert adjacent.min() > 0.42 and adjacent.max() < 0.61
    assert (learners["age"].min(), learners["age"].max()) == (4, 14)


def test_purchases_are_at_the_price_on_offer(tables):
    paid = (
        tables["contracts"]
        .sort("starts_at")
        .join_asof(tables["offers"], on="starts_at", by="plan", check_sortedness=False)
    )
    assert (paid["price"] == paid["price_right"]).all()
    assert set(paid.filter("is_promotion")["starts_at"].dt.month()) == {6, 7, 8}
    assert set(paid["billing_months"]) == {1, 3, 12}


def test_the_seed_decides_everything():
    first, again, other = (simulate(300, AS_OF, days=100, seed=seed).tables for seed in (1, 1, 2))
    assert all(first[name].equals(again[name]) for name in first)
    assert not first["sessions"].equals(other["sessions"])
