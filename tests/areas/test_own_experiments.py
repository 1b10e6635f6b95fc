"""A plan is recorded and sent through a CRM. Weeks later the run measures it, and the next plan follows uplift."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from learnloop.mail.ledger import open_ledger
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.settings import OutreachSettings
from tests.support.toys import files_with

FIRST, LATER = date(2025, 3, 1), date(2025, 3, 25)
COUNT = 2400
SETTINGS = ["outreach.holdout_share=0.4", "outreach.usual_hour_share=0", "outreach.popular_items_share=0"]


def learners(prefix, as_of):
    """Their trials end in three days."""
    number = pl.int_range(COUNT)
    return pl.select(
        learner_id=pl.format(f"{prefix}-{{}}-x", number),
        signed_up_at=as_of - timedelta(11),
        trial_ends_at=as_of + timedelta(3),
        age=pl.when(number % 2 == 0).then(7).otherwise(13),
        contact_email=pl.format(f"{prefix}{{}}@example.com", number),
        contact_allowed=number % 10 != 9,
    )


def term(buyers):
    return buyers.select(
        "learner_id", plan=pl.lit("m"), starts_at=date(2025, 3, 4), ends_at=date(2025, 4, 4), price=9.0
    )


@pytest.fixture(scope="module")
def home(run_tables, read_table):
    first = learners("first", FIRST)
    old = term(pl.DataFrame({"learner_id": ["old"]})).with_columns(starts_at=date(2025, 2, 4))
    home = run_tables({"learners": first, "contracts": old}, FIRST, ["outreach"], SETTINGS)
    messages = read_table(home, "crm_messages").select("learner_id", "message_id", sent_at=datetime(2025, 3, 2, 17))

    # A message wins over 30 in 100 of the young, and puts off 5 in 100 of the others.
    was_messaged = first["learner_id"].is_in(messages["learner_id"].implode()).to_numpy()
    chance = 0.2 + was_messaged * np.where(first["age"] == 7, 0.3, -0.05)
    tables = {
        "learners": pl.concat([first, learners("second", LATER)]),
        "contracts": pl.concat([old, term(first.filter(np.random.default_rng(0).random(COUNT) < chance))]),
        "messages": messages,
        "erasures": {"learner_id": ["first-0-x"]},
    }
    return run_tables(tables, LATER, ["outreach"], SETTINGS, home=home)


def test_those_who_qualified_are_compared_from_that_day(home, read_table):
    found = read_table(home, "experiment_results").filter(metric="converted").row(0, named=True)
    assert (found["experiment"], found["verdict"], found["started_on"]) == ("outreach", "helps", FIRST)
    assert found["learners"] + found["control_learners"] == 0.9 * COUNT - 1
    assert found["lower"] < (5 * 0.3 - 4 * 0.05) / 9 < found["upper"] and found["window_days"] == 18
    lift = read_table(home, "campaign_lift").filter(measure="converted").row(0, named=True)
    assert lift["lift"] == lift["lift_per_messaged"] == found["effect"] and lift["warning"] == ""


def test_the_next_plan_follows_uplift_and_keeps_a_random_share(home, read_table):
    plan = read_table(home, "contact_plan").join(read_table(home, "learners").filter("contact_allowed"), "learner_id")
    is_skipped = pl.col("suppression").eq_missing("unlikely_to_help")
    assert dict(plan.group_by("age").agg(is_skipped.mean()).rows()) == pytest.approx({7: 0, 13: 0.8}, abs=0.05)
    with open_ledger(home) as ledger:
        record = ledger.qualifications().filter(qualified_on=LATER)
    assert set(record["weight"]) == {1, 5} and record["weight"].sum() == pytest.approx(0.9 * COUNT, rel=0.1)


def test_an_erasure_reaches_the_record(home):
    assert files_with("first-0-x", home.root) == [] and files_with("first-2-x", home.mail)


def test_a_campaign_without_a_record_is_measured_on_whole_arms(run_tables, read_table):
    """As in a home of 0.2.0, or where only the log of messages is known."""
    people = learners("old", FIRST).head(600).with_columns(household_id=pl.lit(None, pl.String))
    treated = people.filter(assign_arms(people, OutreachSettings())["arm"] == "treatment")
    tables = {
        "learners": people,
        "messages": treated.select("learner_id", sent_at=FIRST),
        "contracts": term(treated.gather_every(2)),
    }
    home = run_tables(tables, LATER, ["outreach"])
    assert set(read_table(home, "experiment_results")["experiment"]) == {"outreach_whole_arms"}
    lift = read_table(home, "campaign_lift").filter(measure="converted").row(0, named=True)
    assert lift["lift_per_messaged"] == pytest.approx(0.5, abs=0.03) and lift["lower"] > 0 and lift["since"] == FIRST
