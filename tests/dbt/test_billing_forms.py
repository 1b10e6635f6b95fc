"""One business in every form of export gives the MRR of a plain day-by-day count."""

from collections import defaultdict
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest

from tests.support import billing_histories as made
from tests.support.billing_histories import AS_OF, FIRST_DAY
from tests.support.billing_runs import raw_contracts

SUBSCRIPTIONS = list(made.histories(seed=0, learners=400))
DAYS = [FIRST_DAY + timedelta(n) for n in range((AS_OF - FIRST_DAY).days)]
EVENTFUL = {each.learner for each in SUBSCRIPTIONS if each.events - {"rise", "refund"}}
FORMS = ["terms", "terms_without_ids", "subscriptions", "stripe_invoices", "stripe"]

pytestmark = pytest.mark.xdist_group("billing_forms")


def expressed(form):
    return [each for each in SUBSCRIPTIONS if form != "stripe" or each.learner not in EVENTFUL]


def exported(form, folder):
    if form == "stripe":
        days = [AS_OF - timedelta(28 * back) for back in range(14)]
        rows = {day: [made.as_stripe_subscription(each, day) for each in expressed(form)] for day in days}
        return raw_contracts(folder, {f"subscriptions_{day}.csv": made.as_csv(rows[day]) for day in days}, form)
    name, mapping, write = {
        "terms": ("contracts.csv", "none", made.as_terms),
        "terms_without_ids": ("contracts.csv", "none", partial(made.as_terms, has_id=False)),
        "subscriptions": ("contracts.csv", "none", made.as_subscriptions),
        "stripe_invoices": ("invoices.csv", form, made.as_stripe_invoices),
    }[form]
    return raw_contracts(folder, {name: made.as_csv(row for each in SUBSCRIPTIONS for row in write(each))}, mapping)


@pytest.fixture(scope="module")
def home(run_tables, tmp_path_factory):
    """The forms share a run, each under learners and plans of its own."""
    contracts = [
        exported(form, tmp_path_factory.mktemp(form)).with_columns(pl.col("learner_id", "plan") + f" {form}")
        for form in FORMS
    ]
    pauses = [
        {"learner_id": f"{each.learner} {form}", "starts_at": start, "ends_at": end}
        for form in FORMS
        for each in expressed(form)
        for start, end in each.pauses
    ]
    rates = ['currency="USD"', "exchange_rates={EUR=1.1, JPY=0.007}"]
    return run_tables({"contracts": pl.concat(contracts), "pauses": pauses}, AS_OF, ["retention"], rates)


@pytest.fixture(scope="module")
def counted():
    """Each learner's MRR on each day."""
    totals = defaultdict(lambda: np.zeros(len(DAYS)))
    for each in SUBSCRIPTIONS:
        totals[each.learner] += [each.mrr(day) for day in DAYS]
    return totals


def test_the_histories_have_every_kind_of_event():
    assert set().union(*(each.events for each in SUBSCRIPTIONS)) == set(made.EVENTS)
    assert any(each.terms[-1].purchased for each in SUBSCRIPTIONS)
    assert any("rise" in each.events for each in expressed("stripe"))


@pytest.mark.parametrize("form", FORMS)
def test_every_learners_mrr_on_every_day(home, read_table, counted, form):
    changes = defaultdict(lambda: np.zeros(len(DAYS)))
    for learner, day, change in read_table(home, "mrr_changes").select("learner_id", "day", "mrr_change").rows():
        changes[learner][(day - FIRST_DAY).days] += float(change)
    wrong = {}
    for learner in {each.learner for each in expressed(form)}:
        found = changes[f"{learner} {form}"].cumsum()
        if len(days := np.flatnonzero(np.abs(found - counted[learner]) > 0.005)):
            wrong[learner] = (
                str(DAYS[days[0]]),
                len(days),
                found[days[0]].round(2),
                counted[learner][days[0]].round(2),
            )
    assert wrong == {}


def test_each_month_closes_on_the_count(home, read_table, counted):
    total = sum(counted[learner] for form in FORMS for learner in {each.learner for each in expressed(form)})
    closings = {day.replace(day=1): mrr for day, mrr in zip(DAYS, total, strict=True)}
    assert dict(read_table(home, "mrr_movements").select("month", "closing").rows()) == pytest.approx(closings)


@pytest.mark.parametrize("form", ["terms", "terms_without_ids", "subscriptions"])
def test_what_was_earned_is_what_was_paid_and_kept(home, read_table, form):
    kept = sum(
        made.RATES[each.currency] * (sum(term.price for term in each.terms) - sum(back for _, back in each.refunds))
        for each in SUBSCRIPTIONS
    )
    terms = read_table(home, "term_traits").filter(pl.col("learner_id").str.ends_with(f" {form}"))
    assert terms["earned"].sum() == pytest.approx(kept)
