"""Each headline figure, against a plain count of the input."""

import re
from collections import defaultdict
from datetime import date, timedelta
from html import unescape

import polars as pl
import pytest

from tests.support.findings import findings_of, numbers

AS_OF, GRACE = date(2025, 3, 10), timedelta(14)
MONTHS = {"monthly": 1, "quarterly": 3, "annual": 12}


@pytest.fixture(scope="module")
def findings(simulated_home):
    return findings_of(simulated_home)


@pytest.fixture(scope="module")
def headlines(findings):
    """Each one's figure, followed by the numbers in its detail."""
    every = (headline for finding in findings.values() for headline in finding.headlines)
    return {each.title: numbers(f"{each.value} {each.detail}") for each in every}


@pytest.fixture(scope="module")
def spells(business):
    """Each learner's runs of terms with no gap beyond the grace period."""
    runs = defaultdict(list)
    for term in business.tables["contracts"].sort("starts_at").to_dicts():
        own = runs[term["learner_id"]]
        if own and term["starts_at"] <= own[-1][-1]["ends_at"] + GRACE:
            own[-1].append(term)
        else:
            own.append([term])
    return [spell for own in runs.values() for spell in own]


@pytest.fixture(scope="module")
def current_terms(spells):
    return [spell[-1] for spell in spells if spell[-1]["ends_at"] + GRACE >= AS_OF]


def monthly(term):
    return term["price"] / MONTHS[term["plan"]]


def test_the_page_opens_with_these_figures(simulated_home, findings):
    cards = re.findall(r'>([^<]*)</div><div class="value">([^<]*)<', simulated_home.report.read_text())
    every = [(each.title, each.value) for finding in findings.values() for each in finding.headlines]
    assert [(unescape(title), value) for title, value in cards] == every[:8]
    assert [title for title, _ in every[:4]] == [
        "Monthly recurring revenue",
        "Subscribers",
        "Monthly churn",
        "Trial conversion",
    ]


def test_mrr_and_subscribers(headlines, current_terms):
    assert headlines["Monthly recurring revenue"][0] == round(sum(map(monthly, current_terms)))
    assert headlines["Subscribers"] == [len(current_terms), sum(term["ends_at"] < AS_OF for term in current_terms)]


def test_churn_is_that_of_the_last_month_whose_grace_period_is_over(headlines, spells):
    january, february = date(2025, 1, 1), date(2025, 2, 1)
    opening = [spell for spell in spells if spell[0]["starts_at"] < january <= spell[-1]["ends_at"]]
    left = sum(spell[-1]["ends_at"] < february for spell in opening)
    assert headlines["Monthly churn"] == [pytest.approx(100 * left / len(opening), abs=0.5), left, len(opening), 2025]


def test_trial_conversion(headlines, business, spells):
    first_paid = {spell[0]["learner_id"]: spell[0]["starts_at"] for spell in reversed(spells)}
    ends = dict(business.tables["learners"].select("learner_id", "trial_ends_at").rows())
    last = max(day for day in ends.values() if day + GRACE < AS_OF)
    trials = [learner for learner, day in ends.items() if last - timedelta(90) < day <= last]
    converted = sum(first_paid.get(learner, date.max) <= ends[learner] + GRACE for learner in trials)
    assert headlines["Trial conversion"][:3] == [round(100 * converted / len(trials), 1), converted, len(trials)]


def test_those_who_will_be_gone_are_among_those_due_and_priced_by_the_month(headlines, business, current_terms):
    gone, subscribers, worth = headlines["Gone in 30 days"]
    due = [term for term in current_terms if term["ends_at"] < AS_OF + timedelta(30)]
    cancelled = [term for term in due if term["cancel_requested_at"]]
    assert subscribers == len(current_terms) and len(cancelled) < gone < len(due)
    assert (gone - 1) * min(map(monthly, due)) < worth < (gone + 1) * max(map(monthly, due))


def test_lifetime_value_is_what_was_paid_and_what_is_to_come(headlines, findings, business):
    contracts = business.tables["contracts"]
    worth, paid, to_come = numbers(findings["Value"].sentence)[:3]
    assert paid == round(contracts["price"].sum() / contracts["learner_id"].n_unique())
    assert headlines["Lifetime value"][0] == worth == pytest.approx(paid + to_come, abs=1)


def test_active_learners_and_those_who_need_attention(headlines, business, simulated_home):
    sessions = business.tables["sessions"].filter(pl.col("started_at") >= AS_OF - timedelta(28))
    assert headlines["Active learners"] == [sessions["learner_id"].n_unique(), len(business.tables["learners"])]
    assert headlines["Need attention"] == [len(pl.read_csv(simulated_home.outputs / "worklist.csv"))]


def test_the_work_list_has_every_lapsed_payment_near_its_top(simulated_home, current_terms):
    rows = pl.read_parquet(simulated_home.outputs / "worklist.parquet").sort("priority")
    lapsed = {term["learner_id"] for term in current_terms if term["ends_at"] < AS_OF}
    assert lapsed and lapsed <= set(rows.head(len(rows) // 5)["learner_id"])
    assert rows["value_at_stake"].is_sorted(descending=True, nulls_last=True)
    assert rows["learner_id"].is_unique().all() and rows["why"].str.ends_with(".").all()
