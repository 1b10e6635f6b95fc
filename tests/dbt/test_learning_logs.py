"""Minutes, learners' own days, courses and who is falling behind, through one run."""

from datetime import date, timedelta

import polars as pl
import pytest

from learnloop.settings.descriptions import column_descriptions
from learnloop.settings.schema import TABLES

pytestmark = pytest.mark.xdist_group("learning_logs")

AS_OF = date(2025, 7, 10)
ZONES = {"la": "America/Los_Angeles", "tokyo": "Asia/Tokyo"}
SESSIONS = [
    *(("la", f"07-0{day}T{hour}:00:00-07:00", None) for day, hour in [(1, "09"), (2, 19), (3, "09"), (4, 19)]),
    *(("tokyo", f"07-{day}T07:00:00+09:00", None) for day in ("08", "09", "10")),
    ("open48", "07-01 10:00:00", "07-03 10:00:00"),
    ("open48", "07-02 15:00:00", "07-02 15:20:00"),
    ("tabs", "07-01 10:00:00", "07-01 11:00:00"),
    ("tabs", "07-01 10:10:00", "07-01 11:00:00"),
    ("both", "07-01 10:00:00", "07-01 10:30:00"),
]
# Days before the as-of day on which each student of maths opened their next lesson.
MATHS = {f"keen{n}": range(16, 0, -2) for n in range(5)} | {
    "gone": [30, 29, 28, 27, 26, 12],
    "seldom": [21, 20, 19, 18, 17, 1],
    "stuck": [],
    "elsewhere": [30, 29, 28, 27, 26],
    "never": [],
}


def ago(days):
    return str(AS_OF - timedelta(days))


@pytest.fixture(scope="module")
def tables():
    launches = [(who, f"m{n}", ago(days), None) for who in MATHS for n, days in enumerate(MATHS[who])]
    launches += [
        (who, item, ago(days), None) for who, item in [("stuck", "m0"), ("elsewhere", "a0")] for days in range(1, 9)
    ]
    launches += [("both", "a0", "2025-07-01 10:20:00", 1200), ("both", "a0", "2025-07-01 12:00:00", 600)]
    enrolments = [(who, "maths", ago(31), None) for who in MATHS]
    enrolments += [("elsewhere", "art", ago(31), None), ("left", "maths", ago(31), ago(20))]
    enrolments += [("new", "maths", ago(2), "2026-01-01"), ("later", "maths", ago(-1), None)]
    content = [(f"m{n}", f"Maths {n}", "maths", None) for n in range(9)]
    content += [("a0", "Art", "art", None), ("shared", "Study", "art", None), ("shared", "Study", "maths", None)]
    content += [("adult", "Tax", "maths", 18)]
    learners = [(who, "2025-07-01T02:00:00Z", zone, None) for who, zone in ZONES.items()]
    learners += [("keen0", "2024-06-01", None, 17), ("keen1", "2025-06-01", None, 17)]
    sessions = [(who, f"2025-{start}", end and f"2025-{end}") for who, start, end in SESSIONS]
    rows = {
        "learners": (learners, "learner_id signed_up_at timezone age"),
        "sessions": (sessions, "learner_id started_at ended_at"),
        "launches": (launches, "learner_id content_id launched_at duration_seconds"),
        "content": (content, "content_id title course min_age"),
        "enrolments": (enrolments, "learner_id course starts_at ends_at"),
    }
    return {
        name: [dict(zip(header.split(), row, strict=True)) for row in some] for name, (some, header) in rows.items()
    }


@pytest.fixture(scope="module")
def home(run_tables, tables):
    return run_tables(tables, AS_OF, ["features", "recommend"])


@pytest.fixture(scope="module")
def table(home, read_table):
    return lambda name, learner: read_table(home, name).filter(learner_id=learner)


def test_minutes_count_overlaps_once_and_cut_off_what_was_left_open(table):
    minutes = {who: table("active_days", who).sort("day")["minutes"].to_list() for who in ("tabs", "open48", "both")}
    assert minutes == {"tabs": [60], "open48": [180, 20], "both": [50]}
    assert table("visits", "open48").height == 2


def test_days_and_streaks_are_in_the_learners_own_zone(table):
    assert table("active_days", "la").sort("day")["streak"].to_list() == [1, 2, 3, 4]
    assert sorted(day.day for day in table("visits", "la")["day"]) == [1, 2, 3, 4]
    assert table("learners", "la")["signed_up_on"].item() == date(2025, 6, 30)
    assert sorted(day.day for day in table("active_days", "tokyo")["day"]) == [8, 9]


def test_lists_keep_to_courses_and_ages(table):
    def items(learner):
        return set(table("recommendations", learner)["content_id"])

    assert (items("keen0"), items("keen1")) == ({"m8", "shared", "adult"}, {"m8", "shared"})
    assert "a0" not in items("new") and items("left") == items("la") == set()


def test_a_course_leader_sees_who_is_behind_and_why(home, read_table):
    standing = read_table(home, "course_standing")
    assert set(standing["learner_id"]) == {*MATHS, "new"} and set(standing["course"]) == {"maths"}
    assert standing.filter(pl.col("is_behind")).sort("priority").select("learner_id", "why").rows() == [
        ("never", "Has not started."),
        ("elsewhere", "Last active 26 days ago, where the typical classmate was 2 days ago."),
        (
            "gone",
            "Last active 12 days ago, where the typical classmate was 2 days ago. "
            "Active on 1 of the last 14 days, where the typical classmate was on 7.",
        ),
        ("seldom", "Active on 1 of the last 14 days, where the typical classmate was on 7."),
        ("stuck", "Has opened 1 of the 6 items that most of the class has; the first one missed is “Maths 1”."),
    ]


def test_a_day_that_was_held_back_counts_a_day_later(run_tables, read_table, tables):
    own = {name: [row for row in tables[name] if row["learner_id"] == "tokyo"] for name in ("learners", "sessions")}
    home = run_tables(own, AS_OF, ["features"])
    run_tables(own, AS_OF + timedelta(1), ["features"], home=home)
    assert read_table(home, "active_days").sort("day")["streak"].to_list() == [1, 2, 3]


def test_every_input_column_is_described():
    assert not [(name, column) for name in TABLES for column in TABLES[name].columns.keys() - column_descriptions(name)]
