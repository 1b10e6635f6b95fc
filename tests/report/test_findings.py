"""What the report says of businesses and schools whose truth is planted."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from learnloop import areas
from learnloop.areas.habits.findings import as_chances
from learnloop.areas.retention.topics.cohorts import like_for_like
from learnloop.areas.retention.topics.value import early_payments
from learnloop.defs.run import run_pipeline
from learnloop.findings import Finding, Published, Topic
from learnloop.findings.comparing import Difference, with_share
from learnloop.home.store import open_last_run
from learnloop.steps import Area
from tests.support.findings import findings_of, numbers
from tests.support.pages import DESKTOP, MARKUP, browser_page
from tests.support.planted_retention import month
from tests.support.toys import everyone, step

COHORTS, SIZE, PRICE = 24, 250, 20
AS_OF = month(COHORTS) - timedelta(10)


@pytest.fixture(scope="module")
def lifetimes():
    """The terms that each subscriber will ever pay, by cohort. Churn falls from 30% to 12% with the 13th cohort."""
    rng = np.random.default_rng(0)
    return {cohort: rng.geometric(0.3 if cohort < 12 else 0.12, SIZE) for cohort in range(COHORTS + 12)}


@pytest.fixture(scope="module")
def improved(run_tables, lifetimes):
    contracts = [
        {"learner_id": f"{cohort}-{number}", "plan": MARKUP, "starts_at": month(at), "ends_at": month(at + 1)}
        for cohort in range(COHORTS)
        for number, terms in enumerate(lifetimes[cohort])
        for at in range(cohort, min(cohort + terms, COHORTS))
    ]
    return run_tables({"contracts": pl.DataFrame(contracts).with_columns(price=PRICE)}, AS_OF, ["retention"])


def test_a_fall_in_churn_is_told_with_its_month_direction_and_size(improved):
    cohorts = findings_of(improved)["Cohorts"]
    opening, figures = cohorts.sentence.split("January 2021 on,")
    assert "new cohorts stay longer" in opening and "percentage points lower" in figures
    assert numbers(figures)[:2] == pytest.approx([12, 30], abs=1.5)
    assert len(cohorts.changes) == len(cohorts.actions) == 1


def test_the_forecasts_are_near_what_the_planted_subscribers_go_on_to_pay(improved, lifetimes):
    headlines = {
        each.title: numbers(f"{each.value} {each.detail}") for each in findings_of(improved)["Forecast"].headlines
    }

    def paying(at, cohorts):
        return sum((lifetimes[cohort] > at - cohort).sum() for cohort in cohorts)

    to_come = sum(paying(at, range(COHORTS)) for at in range(COHORTS, COHORTS + 12))
    assert headlines["Revenue, next 12 months"][0] == pytest.approx(PRICE * to_come, rel=0.08)
    mrr = PRICE * paying(COHORTS + 11, range(COHORTS + 12))
    assert headlines["MRR in 12 months"][0] == pytest.approx(mrr, rel=0.1)


def test_cohorts_with_the_same_retention_have_the_same_value(improved):
    paid = early_payments(Published(open_last_run(improved), improved.settings()), 6)
    means = paid.group_by("cohort").agg(pl.col("paid").mean()).sort("cohort")["paid"].to_list()
    assert means[:12] == pytest.approx([PRICE * (1 - 0.7**6) / 0.3] * 12, rel=0.13)
    assert means[12:] == pytest.approx([PRICE * (1 - 0.88**6) / 0.12] * 6, rel=0.1)


def test_a_plans_name_stays_text_and_what_was_not_looked_at_is_no_finding(improved):
    with browser_page(DESKTOP) as page:
        page.goto(improved.report.as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert MARKUP in page.inner_text("#cohorts") and MARKUP in page.inner_text("#changes")
        assert page.locator("main img").count() == 0
        assert "Activity" in page.inner_text("#unanswered") and page.locator("#activity").count() == 0


def test_a_school_without_payments_opens_with_its_courses_and_who_is_behind(run_tables):
    start, as_of = date(2025, 2, 3), date(2025, 3, 3)
    pupils = {
        f"{course}-{number}": course for course, size in {"Art": 20, "Maths": 30}.items() for number in range(size)
    }
    gone = {"Art-0", *(f"Maths-{number}" for number in range(12))}
    tables = {
        "enrolments": [{"learner_id": pupil, "course": course, "starts_at": start} for pupil, course in pupils.items()],
        "sessions": [
            {"learner_id": pupil, "started_at": start + timedelta(day)}
            for pupil in pupils
            for day in range(3 if pupil in gone else 28)
        ],
    }
    home = run_tables(tables, as_of, ["worklist"])
    findings = findings_of(home)
    assert list(findings)[:2] == ["Courses", "Whom to call"]
    headlines = [(each.title, numbers(f"{each.value} {each.detail}")) for each in findings["Courses"].headlines]
    assert headlines == [("Running courses", [2, 50]), ("Falling behind", [13, 26])]
    assert "highest in Maths: 40%, against 5.0%" in findings["Courses"].sentence
    listed = pl.read_csv(home.outputs / "worklist.csv").filter(reason="falling_behind")
    assert dict(listed.select("learner_id", "course").rows()) == {pupil: pupils[pupil] for pupil in gone}
    assert not any(pupil in path.read_text() for pupil in gone for path in (home.report, home.diagnostics))


def test_a_topic_that_fails_fails_the_run_and_leaves_a_fuller_report_in_place(toy_home, monkeypatch):
    def run(*topics):
        monkeypatch.setattr(
            areas, "load_areas", lambda: {"toys": Area("Toys", 0, [step("all", everyone)], topics=topics)}
        )
        (report,) = (status for status in run_pipeline(toy_home, areas=["toys"]) if status.name == "report")
        return report.state, toy_home.report.read_text().partition("</main>")[0]

    def broken(published):
        raise KeyError("ann-4711")

    sound = Topic("Sound", 1, lambda published: Finding("All is well."))
    state, page = run(sound, Topic("Other", 2, broken))
    assert state == "failed" and "All is well." in page and "“Other” failed" in page and "ann-4711" not in page

    state, page = run(Topic("Sound", 1, broken), Topic("Other", 2, broken))
    assert state == "failed" and "All is well." in page
    assert 'id="notice"' in page and 'id="notice"' in toy_home.diagnostics.read_text()


def test_equal_cohorts_are_seldom_told_apart_though_the_young_have_faced_only_the_steepest_renewals():
    rng, hazards = np.random.default_rng(1), [0.4, 0.25, 0.15, 0.1]

    def cohorts(periods):
        rows = {"period": range(periods), "at_risk": 300, "leavers": rng.binomial(300, hazards[:periods])}
        return pl.DataFrame({"plan": "monthly", **rows})

    assert sum(like_for_like(cohorts(2), cohorts(4)).is_clear for _ in range(300)) <= 8


def test_differences_and_intervals_match_scipy_and_read_well():

    wilson = with_share(pl.DataFrame({"hits": [81], "cases": [263]}), "hits", "cases")
    assert wilson.select("lower", "upper").row(0) == pytest.approx(
        binomtest(81, 263).proportion_ci(0.95, "wilson"), 1e-4
    )
    assert Difference(0.12, 0.3, 0.02).in_points() == "18.0 percentage points lower (95% interval 14.1 to 21.9)"
    assert Difference.of_counts(110, 100).in_percent() == "no clear change"


def test_log_odds_become_shares_of_days():
    curve = pl.DataFrame({"x": [0, 9], "effect": [0.0, np.log(4)], "lower": [0.0, 0.0], "upper": [0.0, np.log(16)]})
    assert as_chances(curve, 0.2).row(-1) == pytest.approx((9, 0.5, 0.2, 0.8))
