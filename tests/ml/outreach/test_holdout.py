import hashlib

import polars as pl
import pytest

from learnloop_ml.outreach.holdout import ARMS, assign_arms
from learnloop_ml.outreach.settings import OutreachSettings

SETTINGS = OutreachSettings()


def learners(count, household, address):
    rows = [(str(number), household(number), address(number)) for number in range(count)]
    return pl.DataFrame(rows, dict.fromkeys(["learner_id", "household_id", "contact_email"], pl.String), orient="row")


def test_the_holdout_is_a_tenth_of_households_drawn_by_their_ids():
    arms = assign_arms(learners(20_000, lambda n: f"h{n // 2}", lambda n: None), SETTINGS)
    assert (arms["arm"] == "holdout").mean() == pytest.approx(0.1, abs=0.01)
    assert arms.select("household", "arm").n_unique() == 10_000
    lots = [int.from_bytes(hashlib.sha256(f"outreach:{name}".encode()).digest()[:8]) for name in arms["household_id"]]
    assert (arms["arm"] == "holdout").to_list() == [lot < 0.1 * 2**64 for lot in lots]


@pytest.mark.parametrize(("placeholder", "count"), [("unknown", 700), ("HH-SYSTEM", 700), ("N/A", 30), ("0", 30)])
def test_a_placeholder_is_no_household(placeholder, count):
    arms = assign_arms(learners(count, lambda n: placeholder, "{}@example.com".format), SETTINGS)
    assert arms["household"].n_unique() == count


def test_one_address_under_two_households_has_one_arm():
    arms = assign_arms(learners(1000, "h{}".format, lambda n: f"{n // 2}@example.com"), SETTINGS)
    assert arms.select("recipient", "arm").n_unique() == 500
    assert set(arms["arm"]) == {"holdout", "treatment"}


def test_an_arm_is_kept_through_new_ids_and_a_new_sibling_joins_it():
    before = assign_arms(learners(500, "old{}".format, "{}@example.com".format), SETTINGS)
    now = learners(1000, lambda n: f"new{n % 500}", lambda n: f"{n}@example.org")
    after = assign_arms(now, SETTINGS, before.select(ARMS.names()))
    assert after["household", "arm"].rows() == before["household", "arm"].rows() * 2
