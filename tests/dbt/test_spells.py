"""Spells, from contracts as they are exported."""

import random
from datetime import date, timedelta

import polars as pl
import pytest

AS_OF = date(2024, 12, 15)
GRACE = timedelta(14)


def term(learner, starts, ends, plan="monthly", **more):
    days = {"starts_at": starts, "ends_at": ends, **{name: more.pop(name) for name in list(more) if "_at" in name}}
    dated = {name: day and date.fromisoformat(f"2024-{day}") for name, day in days.items()}
    return {"learner_id": learner, "plan": plan, **dated, **more}


CASES = [
    term("cancels", "10-23", "11-23", cancel_requested_at="11-03"),
    term("switches", "02-01", "03-01", "a"),
    term("switches", "03-01", None, "b"),
    term("overlaps", "02-01", "03-01", "a"),
    term("overlaps", "02-20", None, "b"),
    term("nine_late", "10-01", "11-01"),
    term("nine_late", "11-10", None),
    term("forty_late", "09-01", "10-01"),
    term("forty_late", "11-10", None),
    term("just_ended", "11-10", "12-10"),
    term("just_renewed", "11-10", "12-10"),
    term("just_renewed", "12-10", None),
    term("instant", "05-01", "05-01"),
    term("completes", "06-01", "12-12", renews=False),
    term("withdraws", "06-01", "12-31", renews=False, ended_at="12-12"),
    term("withdraws_later", "06-01", "12-31", renews=False, ended_at="12-20"),
    term("refunded", "06-01", "12-31", ended_at="06-10"),
    term("open_ended", "06-01", None, ended_at="08-10"),
    term("subscription", "01-31", None, billing_months=1, cancel_requested_at="04-10", ended_at="04-30"),
]


def random_terms(count):
    rng = random.Random(0)
    for learner in range(count):
        # Intake would take two rows with one start for two exports of one contract.
        for days_ago in rng.sample(range(-10, 200), rng.randint(1, 6)):
            starts = AS_OF - timedelta(days_ago)
            length = rng.choice([0, 7, 30, 31, 90])
            yield {
                "learner_id": f"random{learner}",
                "plan": rng.choice("ab"),
                "starts_at": starts,
                "ends_at": starts + timedelta(length),
                "ended_at": starts + timedelta(rng.randint(0, length)) if rng.random() < 0.2 else None,
            }


@pytest.fixture(scope="module")
def table(run_tables, read_table):
    sessions = [{"learner_id": "cancels", "started_at": date(2024, 10, 23)}]
    home = run_tables({"contracts": [*CASES, *random_terms(400)], "sessions": sessions}, AS_OF, ["features"])
    return lambda name, learner=None: read_table(home, name).filter(learner is None or pl.col("learner_id") == learner)


pytestmark = pytest.mark.xdist_group("spells")


@pytest.mark.parametrize(
    ("learner", "spells"),
    [
        ("cancels", [("churned", date(2024, 11, 23))]),
        ("switches", [("active", None)]),
        ("overlaps", [("active", None)]),
        ("nine_late", [("active", None)]),
        ("forty_late", [("churned", date(2024, 10, 1)), ("active", None)]),
        ("just_ended", [("undecided", date(2024, 12, 10))]),
        ("instant", []),
        ("completes", [("completed", date(2024, 12, 12))]),
        ("withdraws", [("churned", date(2024, 12, 12))]),
        ("withdraws_later", [("active", date(2024, 12, 31))]),
        ("subscription", [("churned", date(2024, 4, 30))]),
    ],
)
def test_how_spells_end(table, learner, spells):
    assert table("spells", learner).sort("spell_number").select("status", "paid_until").rows() == spells


def test_a_request_to_cancel_is_a_feature_from_the_next_day(table):
    assert table("learner_days", "cancels").filter("has_asked_to_cancel")["day"].min() == date(2024, 11, 4)


def test_overlapping_terms_count_no_day_twice(table):
    assert table("learner_days", "overlaps")["has_access"].sum() == (AS_OF - date(2024, 2, 1)).days + 1


@pytest.mark.parametrize("learner", ["just_ended", "just_renewed"])
def test_a_renewal_has_no_outcome_during_its_grace_period(table, learner):
    assert table("renewal_decisions", learner)["has_renewed"].to_list() == [None]
    assert table("snapshot_labels", learner)["has_not_renewed"].drop_nulls().is_empty()


def test_stopping_early_is_churn_but_no_renewal_faced_before_others_face_theirs(table):
    assert [table("spells", learner)["status"].item() for learner in ("refunded", "open_ended")] == ["churned"] * 2
    assert table("renewal_decisions", "refunded")["has_renewed"].to_list() == [None]
    assert table("renewal_decisions", "open_ended").is_empty()


def test_a_subscription_is_split_into_terms(table):
    decisions = table("renewal_decisions", "subscription").sort("period")
    assert decisions.select("due_on", "has_renewed").rows() == [
        (date(2024, 2, 29), True),
        (date(2024, 3, 31), True),
        (date(2024, 4, 30), False),
    ]


def test_spells_equal_a_day_by_day_reading_of_random_terms(table):
    paid = {}
    for row in random_terms(400):
        ends = row["ended_at"] if row["ended_at"] and row["ended_at"] < AS_OF else row["ends_at"]
        if row["starts_at"] < AS_OF:
            days = (row["starts_at"] + timedelta(n) for n in range((ends - row["starts_at"]).days))
            paid.setdefault(row["learner_id"], set()).update(days)
    expected = []
    for learner, days in paid.items():
        for day in sorted(days):
            if not expected or expected[-1][0] != learner or day > expected[-1][2] + GRACE:
                expected.append([learner, day, day])
            expected[-1][2] = day + timedelta(1)

    spells = table("spells").filter(pl.col("learner_id").str.starts_with("random"))
    assert sorted(spells.select("learner_id", "starts_on", "paid_until").rows()) == sorted(map(tuple, expected))
    lost = table("renewal_decisions").filter(pl.col("learner_id").str.starts_with("random"), has_renewed=False)
    waiting = table("renewal_decisions").filter(is_decided=False).select("learner_id", paid_until="due_on")
    churned = spells.filter(status="churned").join(waiting, on=["learner_id", "paid_until"], how="anti")
    assert sorted(lost.select("learner_id", "due_on").rows()) == sorted(
        churned.select("learner_id", "paid_until").rows()
    )
