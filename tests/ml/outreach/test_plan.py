from datetime import date, datetime, timedelta

import polars as pl
import pytest

from learnloop_ml.outreach.crm import crm_messages
from learnloop_ml.outreach.history import HISTORY
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.message_ids import PLANNED
from learnloop_ml.outreach.plan import Records, plan_contacts
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.recommend.reasons import REASONS
from tests.support.outreach import CONTRACTS, FADING, learner_tables

AS_OF = date(2025, 4, 21)  # A Monday.
TRIAL = {"contract_state": "trial", "trial_ends_on": AS_OF + timedelta(2), "price": None}
RENEWAL = {"p_not_renew": 0.6, "paid_until": AS_OF + timedelta(10)}


def plan(*learners, history=(), contracts=(), more=None, kept=None, as_of=AS_OF, **settings):
    tables = learner_tables(learners, as_of) | (more or {})
    settings = OutreachSettings(**{"holdout_share": 0, "usual_hour_share": 0} | settings)
    people = tables["learners"].select("learner_id", *list(FADING)[:9]).collect()
    records = Records(
        people=assign_arms(people, settings, kept),
        refusals=lambda rows: pl.Series([None] * len(rows), dtype=pl.String),
        contracts=pl.DataFrame([dict.fromkeys(CONTRACTS) | row for row in contracts], CONTRACTS),
        history=pl.DataFrame(history, HISTORY, orient="row"),
        planned=PLANNED.to_frame(),
    )
    return plan_contacts(tables, records, as_of, settings)


def apart(*learners):
    return [learner | {"contact_email": f"{number}@example.com"} for number, learner in enumerate(learners)]


def likes(*slots):
    return [float(len(slots) - slots.index(slot)) if slot in slots else 0.01 for slot in range(56)]


def term(starts, ends, price=10.0, cancelled=None, **fields):
    """Times are days from the as-of day."""
    days = {"starts_at": starts, "ends_at": ends, "cancel_requested_at": cancelled}
    times = {name: datetime(2025, 4, 21) + timedelta(day) for name, day in days.items() if day is not None}
    return times | {"price": price} | fields


def test_the_most_urgent_reason_wins():
    new = {"signed_up_on": AS_OF - timedelta(3), "p_churn": 0.8}
    cases = [
        ({}, "fading_engagement"),
        ({"p_active_7d": 0.8}, None),
        ({"contract_state": "lapsed"}, None),
        (TRIAL | new, "trial_ending"),
        ({"contract_state": "trial", "trial_until": AS_OF + timedelta(2)}, "trial_ending"),
        ({"is_paused": True}, None),
        (RENEWAL, "renewal_at_risk"),
        (new, "new_learner_at_risk"),
        (new | {"p_churn": 0.3, "p_active_7d": 0.9}, None),
        (new | {"signed_up_on": AS_OF - timedelta(1), "p_active_7d": 0.9}, None),
    ]
    found = dict(plan(*(learner for learner, _ in cases))["learner_id", "reason"].rows())
    assert [found.get(str(number)) for number in range(len(cases))] == [reason for _, reason in cases]


def test_a_day_without_reasons_has_an_empty_plan():
    planned = plan({"p_active_7d": 0.9})
    assert planned.is_empty() and crm_messages(planned, 3).is_empty()


def test_a_suppressed_learner_has_a_cause_and_no_message():
    cases = [
        ({"contact_allowed": None}, "no_consent"),
        ({"contact_allowed": False}, "no_consent"),
        ({"contact_email": "1@example.com"}, "address_opted_out"),
        ({"contact_email": None}, "no_address"),
        ({"contact_email": "a@example.com\nBcc: b@example.com"}, "no_address"),
        ({"contact_email": "a@example.com, b@example.com"}, "no_address"),
        ({"cancel_requested_on": AS_OF - timedelta(1)}, "asked_to_cancel"),
        (TRIAL | {"p_convert": 0.01}, "unlikely_to_convert"),
    ]
    planned = plan(*(own | learner for own, (learner, _) in zip(apart(*[{}] * 8), cases, strict=True)))
    assert planned["suppression", "message_id", "send_at"].rows() == [(cause, None, None) for _, cause in cases]


def test_nobody_is_chased_who_has_bought_or_cancelled():
    cases = [
        (TRIAL, [term(2, 32)], "has_bought"),
        (TRIAL, [term(-12, 2, price=0.0)], None),
        (TRIAL, [term(2, 2, cancelled=-3)], "asked_to_cancel"),
        (TRIAL, [term(-12, 2, price=0.0, cancelled=1)], "asked_to_cancel"),
        (RENEWAL, [term(-20, 10), term(10, 40)], "has_bought"),
        (RENEWAL, [term(-20, 40)], "has_bought"),
        (RENEWAL, [term(-50, None, billing_months=1)], None),
        (RENEWAL, [term(-90, -60, cancelled=-70), term(-20, 10)], None),
        (RENEWAL, [term(-20, 10), term(10, 40, price=-10.0)], None),
    ]
    contracts = [row | {"learner_id": str(number)} for number, (_, rows, _) in enumerate(cases) for row in rows]
    planned = plan(*apart(*(learner for learner, *_ in cases)), contracts=contracts)
    assert planned["suppression"].to_list() == [cause for *_, cause in cases]


def test_three_siblings_share_messages_and_a_weekly_cap():
    history = []
    for day in (AS_OF + timedelta(n) for n in range(4)):
        today = plan({}, {"contact_email": " Parent@Example.com"}, {}, history=history, as_of=day)
        history += [(*row, day, None) for row in today.select("learner_id", "message_id").drop_nulls().rows()]
    assert len(history) == 6
    assert len({message for _, message, *_ in history}) == 2
    assert set(today["suppression"]) == {"weekly_cap"}


def test_a_reason_is_not_repeated_soon():
    history = [("0", "m", AS_OF - timedelta(10), "fading_engagement")]
    assert plan({}, history=history)["suppression"].item() == "recently_contacted"


def test_the_last_message_of_the_week_is_saved_for_a_trial_with_more_at_stake():
    trial = TRIAL | {"trial_ends_on": AS_OF + timedelta(5), "p_convert": 0.4}
    assert plan(trial)["suppression"].item() is None
    assert plan(trial, history=[("0", "m", AS_OF - timedelta(1), None)])["suppression"].item() == "saved_for_later"
    assert plan(trial, history=[("0", "m", AS_OF - timedelta(6), None)])["suppression"].item() is None


def test_under_a_daily_cap_the_most_at_stake_goes_first():
    learners = apart(TRIAL | {"p_convert": 0.03}, TRIAL | {"p_convert": 0.4}, RENEWAL | {"price": 100.0})
    assert plan(*learners, daily_cap=2)["priority", "suppression"].rows() == [(None, "daily_cap"), (2, None), (1, None)]


def test_the_send_time_is_the_best_that_is_neither_quiet_nor_too_late():
    tuesday_night, friday_noon, tuesday_dawn = 8 + 7, 32 + 4, 8 + 2
    learner = {"timezone": "Europe/Madrid", "probabilities": likes(tuesday_night, friday_noon, tuesday_dawn)}
    planned = plan(*apart(learner, learner | TRIAL | {"trial_ends_on": AS_OF + timedelta(3)}, {}))
    assert planned["local_send_at", "send_at"].rows() == [
        (datetime(2025, 4, 25, 12), datetime(2025, 4, 25, 10)),
        (datetime(2025, 4, 22, 8), datetime(2025, 4, 22, 6)),
        (datetime(2025, 4, 21, 17), datetime(2025, 4, 21, 17)),
    ]


def test_a_message_to_the_west_goes_before_its_deadline_in_the_teams_own_zone():
    monday_evening, monday_noon = 6, 4
    learner = {"timezone": "America/Los_Angeles", "probabilities": likes(monday_evening, monday_noon)}
    planned = plan(learner | TRIAL | {"trial_ends_on": AS_OF + timedelta(1)})
    assert planned["local_send_at"].item() == datetime(2025, 4, 21, 12)


def test_a_send_time_exists_when_cairo_skips_midnight():
    planned = plan({"timezone": "Africa/Cairo", "probabilities": likes(32)}, quiet_from=0, quiet_until=0)
    assert planned.select("local_send_at", "send_at").row(0) == (datetime(2025, 4, 25, 1), datetime(2025, 4, 24, 22))


def test_an_address_with_a_learner_in_the_holdout_gets_nothing_and_is_not_compared():
    kept = pl.DataFrame({"learner_id": ["0", "1"], "household": ["a", "b"], "arm": ["holdout", "treatment"]})
    planned = plan({}, {}, kept=kept)
    assert planned["suppression", "is_qualified"].rows() == [("holdout", False), ("address_in_holdout", False)]


def test_qualifying_and_the_tests_of_hours_and_items_follow_one_rule_in_both_arms():
    learners = apart(*[{"probabilities": likes(8 + 4), "items": [{"title": "own"}]}] * 1000)
    everyone = pl.LazyFrame({"learner_id": map(str, range(1000))})
    more = {
        "popular_items": everyone.with_columns(rank=1, content_id=pl.lit("hit")),
        "unlikely_to_help": everyone.with_columns(
            metric=pl.when(pl.int_range(1000) < 500).then(pl.lit("active_days")).otherwise(pl.lit("renewed"))
        ),
    }
    planned = plan(*learners, more=more, holdout_share=0.5, usual_hour_share=0.2)
    for arm in planned.partition_by("arm"):
        assert arm.filter("is_qualified")["weight"].sum() == pytest.approx(len(arm), rel=0.2)
        assert arm["is_qualified"].mean() == pytest.approx(0.6, abs=0.07)
        assert (arm["send_time_arm"] == "usual").mean() == pytest.approx(0.2, abs=0.06)
        assert (arm["items_arm"] == "popular").mean() == pytest.approx(0.2, abs=0.06)
    sent = planned.drop_nulls("message_id")
    assert set(sent.select("send_time_arm", pl.col("send_at").dt.hour()).rows()) == {("usual", 17), ("personal", 12)}
    titles = sent.select("items_arm", pl.col("recommendations").list.first().struct["title"])
    assert set(titles.rows()) == {("popular", "hit"), ("personal", "own")}


def test_no_reason_for_an_item_calls_a_parent_you():
    subject = {"item": "“Thank you”, which you watched"}
    items = [{"title": "x", "reason": reason.text.format(subject.get(reason.names, "Maths"))} for reason in REASONS]
    planned = plan(*apart(*({"age": 6, "items": [item]} for item in items)))
    reasons = planned["recommendations"].list.first().struct["reason"]
    assert not reasons.str.replace("“Thank you”", "").str.contains(r"\byour?\b").any()
    assert reasons.str.contains("“Thank you”, which they watched").any()


def test_without_addresses_a_crm_gets_flat_rows_and_a_household_shares_a_message():
    learner = TRIAL | {"contact_email": None, "household_id": "h", "p_convert": 0.25, "items": [{"title": "Sums"}]}
    rows = crm_messages(plan(learner, learner, learner | {"household_id": None}), 2)
    assert rows["message_id"].n_unique() == 2
    assert not any(kind.is_nested() for kind in rows.dtypes)
    fields = ["recipient", "reason", "risk", "last_day", "local_send_at", "item_1_title", "item_2_title"]
    assert set(rows[fields].rows()) == {
        (None, "trial_ending", 0.75, date(2025, 4, 22), "2025-04-21 17:00", "Sums", None)
    }
