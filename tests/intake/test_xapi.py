"""xAPI statements, from `init` to the raw tables."""

import hashlib
import json
from itertools import count

import polars as pl
import pytest

from learnloop.home.erasures import Erasures

VIDEO = "https://w3id.org/xapi/video/extensions/"
NUMBERS = count()
TEN = {"completion": True, "duration": "PT10M"}


def said(who, verb, time="01T10:00:00", item="v1", kind=None, **more):
    return {
        "id": f"s{next(NUMBERS)}",
        "actor": {"mbox": f"mailto:{who}", "name": "Ann Lee"} if "@" in who else {"openid": who},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {"id": item, "definition": {"name": {"de": "Titel", "en-GB": item.upper()}, "type": kind}},
        "timestamp": f"2025-07-{time}Z",
    } | more


def in_player(who, verb, time, segments=None, session="one"):
    result = {"extensions": {f"{VIDEO}played-segments": segments}}
    context = {"extensions": {f"{VIDEO}session-id": session}}
    return said(who, verb, time, kind="https://w3id.org/xapi/video/activity-type/video", result=result, context=context)


def lines(statements):
    return "\n".join(map(json.dumps, statements))


def sha1(address):
    return hashlib.sha1(f"mailto:{address}".encode()).hexdigest()


def at(who, *steps):
    return [said(who, verb, f"01T{time}", result=result[0] if result else None) for verb, time, *result in steps]


# Each learner's statements, and their launches, minutes and active days.
CASES = {
    "resent": ([said("resent", "completed", f"01T10:00:0{n}", result=TEN, id="again") for n in (0, 2)], (1, 10, 1)),
    "same": ([said("same", "completed", result=TEN)] * 2, (1, 10, 1)),
    "twoids": (at("twoids", ("completed", "10:00:00.100", TEN), ("completed", "10:00:00.104", TEN)), (1, 10, 1)),
    "pauser": (
        at("pauser", ("initialized", "10:00:00"), ("played", "10:00:01"), ("paused", "10:02:00"))
        + at("pauser", ("played", "10:02:20"), ("completed", "10:11:00", TEN)),
        (1, 10, 1),
    ),
    "cmi5": (
        at("cmi5", ("launched", "10:00:00"), ("initialized", "10:00:01"), ("completed", "10:10:00", TEN))
        + at("cmi5", ("passed", "10:10:01", TEN), ("terminated", "10:10:02", TEN)),
        (1, 10, 1),
    ),
    "quitter": (at("quitter", ("launched", "10:00:00"), ("terminated", "10:25:00", {"duration": "PT25M"})), (1, 25, 1)),
    "resumer": (
        at("resumer", ("initialized", "10:00:00"), ("progressed", "10:10:00"))
        + at("resumer", ("terminated", "10:20:00", {"duration": "PT20M"})),
        (1, 20, 1),
    ),
    "slow": (at("slow", ("launched", "10:00:00"), ("terminated", "11:30:00")), (1, 90, 1)),
    "twice": (
        at("twice", ("launched", "10:00:00"), ("terminated", "10:10:00", TEN))
        + at("twice", ("initialized", "10:12:00"), ("terminated", "10:22:00", TEN)),
        (2, 20, 1),
    ),
    "quizzer": (
        [said("quizzer", "viewed"), *(said("quizzer", "answered", f"0{n}T10:00:00", f"question{n}") for n in (2, 3))],
        (1, 0, 3),
    ),
    "enrolled": ([said("enrolled", "registered", item="course")], (0, 0, 0)),
    "visitor": ([said("visitor", "logged-in", item="site")], (0, 0, 1)),
    "undone": (
        [said("undone", "viewed", id="A"), said("admin", "voided", object={"objectType": "StatementRef", "id": "a"})],
        (0, 0, 0),
    ),
    "watcher": (
        [
            in_player("watcher", "paused", "01T10:00:00", "0[.]60[,]90[.]150"),
            in_player("watcher", "terminated", "02T10:00:00", "0[.]60[,]90[.]330[,]400"),
            in_player("watcher", "initialized", "03T10:00:00", session="only the page"),
        ],
        (1, 5, 3),
    ),
    sha1("first@school.example"): (
        [said("First@School.example", "viewed"), said("first@school.example", "viewed", "02T10:00:00")],
        (2, 0, 2),
    ),
}


def test_a_launch_is_a_viewing_and_its_time_counts_once(site):
    site.draft({"export.jsonl": lines(statement for statements, _ in CASES.values() for statement in statements)})
    launches = site.raw("launches").select("learner_id", at="launched_at", seconds="duration_seconds", launches=1)
    seconds = (pl.col("ended_at") - pl.col("started_at")).dt.total_seconds().cast(float)
    sessions = site.raw("sessions").select("learner_id", at="started_at", seconds=seconds, launches=0)
    totals = (
        pl.concat([launches, sessions])
        .group_by("learner_id")
        .agg(pl.sum("launches"), pl.sum("seconds") / 60, pl.col("at").dt.date().n_unique())
    )
    assert {who: tuple(rest) for who, *rest in totals.rows()} == {who: it for who, (_, it) in CASES.items() if any(it)}
    assert site.rows("content", "content_id", "title") == [("v1", "V1")]
    assert site.rows("enrolments", "learner_id", "course") == [("enrolled", "course")]
    assert not site.holds("chool.example") and not site.holds("Ann Lee")


def test_a_record_stores_pages_are_read_and_name_the_course(site):
    course = {"id": "maths", "definition": {"type": "http://adlnet.gov/expapi/activities/course"}}
    unit = {"id": "unit", "definition": {"type": "http://adlnet.gov/expapi/activities/module"}}
    contexts = [{"parent": [unit], "grouping": [unit, course]}, {"parent": {"id": "art"}}, {"parent": [unit]}]
    statements = [
        said(f"u{n}", "launched", item=f"v{n}", context={"contextActivities": context})
        for n, context in enumerate(contexts)
    ]
    pages = {"first.json": statements[:2], "next.json": statements[1:]}
    site.draft({name: json.dumps({"statements": page, "more": ""}) for name, page in pages.items()})
    assert site.rows("launches", "learner_id") == ["u0", "u1", "u2"]
    assert site.rows("content", "content_id", "course") == [("v0", "maths"), ("v1", "art"), ("v2", None)]
    assert site.rows("enrolments", "learner_id", "course") == [("u0", "maths"), ("u1", "art")]


@pytest.mark.parametrize("is_on_record", [True, False])
def test_an_erasure_under_the_hash_of_another_letter_case_holds(site, is_on_record):
    if is_on_record:
        (erasures := Erasures()).adding([erasures.hash(sha1("Ann@x.org"))]).save(site.home)
    site.draft({"statements.jsonl": lines(said(who, "viewed") for who in ("Ann@x.org", "ann@x.org", "bo"))})
    if not is_on_record:
        site.load({"erasures.csv": f"learner_id\n{sha1('Ann@x.org')}\n"})
    assert site.rows("launches", "learner_id") == ["bo"]


def test_real_statements(site, datasets):
    site.data = datasets / "ralph"
    launches = site.draft({}).raw("launches")
    # 3,656 viewings by session id, 1,694 of them with a play.
    assert 1694 <= len(launches) <= 3656 and launches["duration_seconds"].count() > 1694
    assert site.raw("enrolments")["course"].n_unique() == 2
