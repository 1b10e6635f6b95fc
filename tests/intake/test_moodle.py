"""Moodle's log download, from `init` to the raw tables."""

import csv
import io
import json

import polars as pl
import pytest

from learnloop.cli.main import main
from learnloop.intake.survey import write_manifest
from learnloop.util.errors import UserError

HEADER = "Time,User full name,Affected user,Event context,Component,Event name,Description,Origin,IP address"


def row(time, user, context, event, did, name=None, origin="web"):
    description = f"The user with id '{user}' {did}." if did.islower() else did
    return [time, name or f"Person {user}", "-", context, "System", event, description, origin, "192.0.2.1"]


def view(time, user, item, context="Page: Intro", **more):
    did = f"viewed the 'page' activity with course module id '{item}'"
    return row(time, user, context, "Course module viewed", did, **more)


def visit(time, user, course=2, name="Maths"):
    return row(time, user, f"Course: {name}", "Course viewed", f"viewed the course with id '{course}'")


def log(*rows):
    csv.writer(text := io.StringIO()).writerows([HEADER.split(","), *rows])
    return text.getvalue()


def days(site, learner):
    times = [site.raw("sessions").rename({"started_at": "launched_at"}), site.raw("launches")]
    own = pl.concat(times, how="diagonal_relaxed").filter(learner_id=learner)
    return sorted({f"{time:%m-%d}" for time in own["launched_at"]})


def test_all_that_a_student_does_is_activity_and_nothing_else_is(site):
    forum = "in the forum with course module id '7'"
    rows = [
        view("1/07/25, 10:00:00", 11, 5),
        view("3/07/25, 10:00:00", 11, 6, "Page: Unit 2", name="Admin User as Person 11"),
        view("1/07/25, 10:00:00", 12, 5),
        row("2/07/25, 10:00:00", 12, "Forum: Help", "Discussion viewed", f"has viewed the discussion '4' {forum}"),
        row("2/07/25, 10:05:00", 12, "Forum: Help", "Post created", f"has created the post with id '9' {forum}"),
        row("3/07/25, 10:00:00", 12, "Quiz: Test", "Quiz attempt submitted", "has submitted course module id '8'"),
        row("4/07/25, 10:00:00", 12, "Turnitin: Essay", "Add Submission", "User added submission 'Essay'"),
        row("5/07/25, 10:00:00", 12, "Quiz: Test", "Quiz attempt abandoned", "has had their attempt abandoned"),
        row("5/07/25, 10:00:00", -1, "Course: Maths", "User graded", "updated the grade for the user with id '12'"),
        visit("1/07/25, 10:00:00", 13),
        view("1/07/25, 03:00:00", 2, 5, origin="cli"),
        view("1/07/25, 11:00:00", 1, 5),
    ]
    site.draft({"Maths log.csv": log(*rows)})
    assert days(site, "11") == days(site, "13") == ["07-01"]
    assert days(site, "12") == ["07-01", "07-02", "07-03", "07-04"]
    assert site.rows("launches", "learner_id", "content_id") == [("11", "5"), ("12", "5"), ("12", "7"), ("12", "8")]
    assert site.rows("enrolments", "learner_id", "course") == [("11", "Maths"), ("12", "Maths"), ("13", "Maths")]
    assert not site.holds("Person") and not site.holds("192.0.2.1")


def test_staff_are_left_out_of_everything(site, capsys):
    def enrols(user, other, role):
        enrolled = f"enrolled the user with id '{other}' using the enrolment method 'manual' in the course with id '2'"
        assigned = f"assigned the role with id '{role}' to the user with id '{other}'"
        events = [("User enrolled in course", enrolled), ("Role assigned", assigned)]
        return [row("13/01/24, 08:00", user, "Course: Maths", *event) for event in events]

    rows = [
        *(view("14/01/24, 10:00", user, 5) for user in (20, 21, 22, 23, 30, 31)),
        view("20/03/24, 10:00", 20, 6, "Page: Hidden exam"),
        row("14/01/24, 11:00", 20, "Assignment: A", "The submission has been graded.", "has graded the submission"),
        row("14/01/24, 11:00", 21, "Page: Intro", "Course module updated", "updated course module id '5'"),
        row("14/01/26, 11:00", 22, "Course: Maths", "Log report viewed", "viewed the log report"),
        row("14/01/24, 11:00", 30, "Course: Maths", "Calendar event created", "created the event 'revise'"),
        row("14/01/24, 11:00", 30, "Label: Note", "Course activity completion updated", "ticked course module id '9'"),
        # 31 enrols themselves. 32 is a student who never comes, and 24 a teacher who never does.
        *enrols(23, 30, 5) + enrols(31, 31, 5) + enrols(23, 32, 5) + enrols(23, 24, 3),
    ]
    site.draft({"logs.csv": log(*rows), "contracts.csv": "learner_id,plan,starts_at\n20,staff,2025-01-01\n"})
    assert site.rows("launches", "learner_id") == ["30", "30", "31"]
    assert site.rows("enrolments", "learner_id") == ["30", "31", "32"]
    assert (site.rows("content", "content_id"), site.rows("contracts", "learner_id")) == (["5"], [])
    assert str(write_manifest(site.home, site.settings, site.fingerprint, None).as_of) == "2024-01-15"
    assert main(["check", str(site.data), "--home", str(site.home.root)]) == 0
    assert "Staff: 4 left out of every table (20, 21, 22, 23)" in capsys.readouterr().out

    site.load({"learners.csv": "learner_id,signed_up_at,is_staff\n21,2024-01-01,no\n30,2024-01-01,yes\n"})
    assert site.rows("launches", "learner_id") == ["21", "31"]


US_DAYS = [view(f"03/{day:02}/24, 09:00:00", 5, 7) for day in range(1, 13)]


@pytest.mark.parametrize(
    ("name", "rows", "first_and_last"),
    [
        ("logs_a_20240312-0900.csv", US_DAYS, ["03-01", "03-12"]),
        ("log.csv", [*US_DAYS, view("03/13/24, 09:00:00", 5, 7)], ["03-01", "03-13"]),
        ("log.csv", [view("03/1/24, 09:00", 5, 7), view("03/2/24, 09:00", 5, 7)], ["03-01", "03-02"]),
        ("log.csv", [view("3/01/24, 09:00", 5, 7), view("3/02/24, 09:00", 5, 7)], ["01-03", "02-03"]),
    ],
)
def test_the_date_order_follows_the_file(site, name, rows, first_and_last):
    first, *_, last = days(site.draft({name: log(*rows)}), "5")
    assert [first, last] == first_and_last


def test_dates_that_nothing_settles_stop_the_run(site):
    with pytest.raises(UserError, match=r"intake\.moodle\.date_order"):
        site.draft({"log.csv": log(*US_DAYS)})


def test_overlapping_downloads_differ_in_names_and_not_in_rows(site):
    def download(course, kept, deleted, *more):
        twice = [view("13/01/24, 10:01", 4, 5, kept)] * 2
        return log(visit("13/01/24, 10:00", 4, name=course), *twice, view("13/01/24, 10:02", 4, 6, deleted), *more)

    later = download("Maths 1", "Page: Q&amp;A:&nbsp; sums", "Other", visit("20/01/24, 10:00", 4, name="Maths 1"))
    site.draft({"z first.csv": download("Maths", "Page: Intro", "File: Old sheet"), "a second.csv": later})
    assert site.rows("launches", "content_id") == ["5", "5", "6"]
    assert site.rows("content", "content_id", "title", "course", "retired_at") == [
        ("5", "Q&A: sums", "Maths 1", None),
        ("6", "Old sheet", "Maths 1", "2024-01-13 10:02:00"),
    ]
    assert site.rows("enrolments", "course") == ["Maths 1"]


def test_activities_find_their_course(site):
    time, later = "13/01/24, 10:00", "13/01/24, 11:00"
    whole_site = [visit(time, 4, 2, "Art"), view(time, 4, 5), visit(later, 4, 3, "Law"), view(later, 4, 6)]
    reused = [visit("13/01/25, 10:00", 9, 2, "Art, next year"), view("13/01/25, 10:00", 9, 5)]
    files = {
        "logs_20240114-0900.csv": log(visit(time, 4, 1, "Front page"), *whole_site),
        "logs_ART_20250114-0900.csv": log(*reused),
        "logs_ZOO_20240114-0900.csv": log(view(time, 8, 7)),
    }
    site.draft(files)
    assert site.rows("content", "content_id", "course") == [
        ("5", "Art"),
        ("5", "Art, next year"),
        ("6", "Law"),
        ("7", "ZOO"),
    ]
    assert site.rows("enrolments", "learner_id", "course") == [
        ("4", "Art"),
        ("4", "Law"),
        ("8", "ZOO"),
        ("9", "Art, next year"),
    ]


def test_a_json_download_without_the_personal_columns_is_read(site):
    cells = zip(HEADER.lower().replace(" ", "").split(","), view("13/01/24, 10:00", 4, 5), strict=True)
    record = {name: value for name, value in cells if name not in ("userfullname", "origin", "ipaddress")}
    assert site.draft({"logs.json": json.dumps([[record]])}).rows("launches", "learner_id", "content_id") == [
        ("4", "5")
    ]


@pytest.mark.parametrize(("plain", "saved"), [("'", "&#039;"), ("'", "’"), ("user with", "user\u00a0with")])
def test_a_description_is_read_however_it_was_saved(site, plain, saved):
    site.draft({"logs.csv": log(view("13/01/24, 10:00", 4, 5)).replace(plain, saved)})
    assert site.rows("launches", "learner_id", "content_id") == [("4", "5")]


def test_an_erasure_reaches_the_events(site):
    site.draft({"logs.csv": log(view("13/01/24, 10:00", 987654, 5), view("13/01/24, 10:00", 4, 5))})
    site.load({"erasures.csv": "learner_id\n987654\n"})
    assert site.rows("launches", "learner_id") == ["4"] and not site.holds("'987654'")


def test_real_downloads(site, datasets):
    site.data = datasets / "moodle"
    files = site.draft({}).output("intake_files").filter(table="moodle")
    assert (len(files), files["read"].sum(), files["rejected"].sum()) == (9, 34_845, 3)
    students = set(site.raw("sessions")["learner_id"])
    assert len(students) > 140 and not students & {"2", "3", "4", "76", "183", "1333", "1782", "1813", "1832"}
    assert site.raw("enrolments")["course"].n_unique() == 9 and not site.raw("content")["course"].has_nulls()
