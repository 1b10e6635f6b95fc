from datetime import date, datetime, timedelta

import polars as pl
import pytest

from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.plan import plan_contacts
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.outreach.triggers import find_reasons

AS_OF = date(2025, 4, 21)  # A Monday.
FADING = {
    "household_id": None,
    "contact_email": "parent@example.com",
    "contact_allowed": True,
    "timezone": "UTC",
    "signed_up_on": date(2025, 1, 1),
    "trial_ends_on": date(2025, 1, 16),
    "contract_state": "paid",
    "paid_until": date(2025, 12, 1),
    "cancel_requested_on": None,
    "p_not_renew": 0.1,
    "p_active_7d": 0.2,
    "p_active_7d_before": 0.9,
    "probabilities": None,
}
HISTORY = {"learner_id": pl.String, "message_id": pl.String, "sent_on": pl.Date, "reason": pl.String}


def plan(*learners, history=(), as_of=AS_OF, **settings):
    rows = [FADING | {"learner_id": str(number), "day": as_of} | learner for number, learner in enumerate(learners)]
    frame = pl.LazyFrame(
        rows, schema_overrides={"household_id": pl.String, "contact_email": pl.String, "contact_allowed": pl.Boolean}
    )
    tables = dict.fromkeys(["learners", "learner_snapshots", "subscriber_risk", "reengagement", "send_times"], frame)
    settings = OutreachSettings(**{"holdout_share": 0} | settings)
    reasons = find_reasons(tables, as_of, settings, needs_contract=True)
    return plan_contacts(reasons, tables, pl.DataFrame(history, HISTORY, orient="row"), as_of, settings, is_stale=False)


def likes(*slots):
    return [float(len(slots) - slots.index(slot)) if slot in slots else 0.01 for slot in range(56)]


@pytest.mark.parametrize(
    ("learner", "reasons"),
    [
        ({}, ["fading_engagement"]),
        ({"p_active_7d": 0.8}, []),
        ({"contract_state": "lapsed"}, []),
        ({"contract_state": "trial", "trial_ends_on": AS_OF + timedelta(2)}, ["trial_ending"]),
        ({"p_not_renew": 0.6, "paid_until": AS_OF + timedelta(10)}, ["renewal_at_risk"]),
    ],
)
def test_the_most_urgent_reason_wins(learner, reasons):
    assert plan(learner)["reason"].to_list() == reasons


@pytest.mark.parametrize(
    ("learner", "suppression"),
    [
        ({"contact_allowed": None}, "no_consent"),
        ({"contact_allowed": False}, "no_consent"),
        ({"contact_email": None}, "no_address"),
        ({"contact_email": "a@example.com\nBcc: b@example.com"}, "no_address"),
        ({"contact_email": "a@example.com, b@example.com"}, "no_address"),
        ({"cancel_requested_on": AS_OF - timedelta(1)}, "asked_to_cancel"),
    ],
)
def test_a_suppressed_learner_has_a_cause_and_no_message(learner, suppression):
    assert plan(learner).select("suppression", "message_id", "send_at").rows() == [(suppression, None, None)]


def test_a_refusal_for_one_child_covers_the_address():
    assert plan({}, {"contact_allowed": False, "p_active_7d": 0.9})["suppression"].to_list() == ["address_opted_out"]


def test_three_siblings_share_messages_and_a_weekly_cap():
    history = []
    for day in (AS_OF + timedelta(n) for n in range(7)):
        today = plan({}, {"contact_email": " Parent@Example.com"}, {}, history=history, as_of=day, repeat_after_days=1)
        history += [
            (learner, message, day, None)
            for learner, message in today.select("learner_id", "message_id").drop_nulls().rows()
        ]
    assert len(history) == 6
    assert len({message for _, message, *_ in history}) == 2
    assert set(today["suppression"]) == {"weekly_cap"}


def test_a_reason_is_not_repeated_soon():
    assert (
        plan({}, history=[("0", "m", AS_OF - timedelta(10), "fading_engagement")])["suppression"].item()
        == "recently_contacted"
    )


def test_the_send_time_is_the_best_that_is_neither_quiet_nor_too_late():
    tuesday_night, friday_noon, tuesday_dawn = 8 + 7, 32 + 4, 8 + 2
    learner = {"timezone": "Europe/Madrid", "probabilities": likes(tuesday_night, friday_noon, tuesday_dawn)}
    assert plan(learner).select("local_send_at", "send_at").row(0) == (
        datetime(2025, 4, 25, 12),
        datetime(2025, 4, 25, 10),
    )
    ending = learner | {"contract_state": "trial", "trial_ends_on": AS_OF + timedelta(3)}
    assert plan(ending)["local_send_at"].item() == datetime(2025, 4, 22, 8)
    assert plan({})["local_send_at"].item() == datetime(2025, 4, 21, 17)


def test_a_send_time_exists_when_cairo_skips_midnight():
    planned = plan({"timezone": "Africa/Cairo", "probabilities": likes(32)}, quiet_from=0, quiet_until=0)
    assert planned.select("local_send_at", "send_at").row(0) == (datetime(2025, 4, 25, 1), datetime(2025, 4, 24, 22))


def test_the_holdout_is_a_stable_tenth_of_households():
    learners = pl.select(learner_id=pl.int_range(20_000)).select(
        pl.col("learner_id").cast(pl.String),
        household_id=(pl.col("learner_id") // 2).cast(pl.String),
        contact_email=pl.lit(None, pl.String),
    )
    arms = assign_arms(learners, OutreachSettings())
    assert (arms["arm"] == "holdout").mean() == pytest.approx(0.1, abs=0.01)
    assert arms.select("household", "arm").n_unique() == 10_000
    assert assign_arms(learners.tail(99).reverse(), OutreachSettings()).equals(arms.tail(99).reverse())
    held_out = arms.filter(arm="holdout")["household"][0]
    assert plan({"household_id": held_out}, holdout_share=0.1)["suppression"].item() == "holdout"
