"""Courses, ages, audiences and the order of lessons, on every path to a list."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from learnloop_ml.recommend.model import Recommender
from learnloop_ml.recommend.rankers import VOTES, Single

RANKERS = [*VOTES.values(), *map(Single, ["popular_lately", "ease", "tf_idf"])]
each_ranker = pytest.mark.parametrize("ranker", RANKERS)


def lists(log, ranker, table="recommendations", **more):
    tables = log.tables | {name: pl.LazyFrame(rows) for name, rows in more.items()}
    rows = Recommender(ranker, 14, 0).predict(tables, log.as_of)[table]
    return dict(rows.group_by("learner_id").agg("content_id").rows())


def shuffled(learners, items):
    """Everyone launches all the items, each in an order of their own."""
    rng = np.random.default_rng(0)
    return [(who, str(item), 1) for who in learners for item in rng.permutation(items)]


@each_ranker
def test_a_learner_is_offered_only_their_own_courses(logs, ranker):
    # The other course has far more popular items than a search reads at first.
    content = [{"content_id": f"big{n}", "course": "big"} for n in range(120)]
    content += [{"content_id": f"small{n}", "course": "small"} for n in range(3)] + [{"content_id": "open"}]
    launches = [*shuffled(["fan0", "fan1", "fan2"], [f"big{n}" for n in range(120)]), ("ann", "small0", 1)]
    log = logs(launches, content, ["left", "visitor"])
    start = log.as_of - timedelta(30)
    enrolments = {
        "learner_id": ["ann", "left"],
        "course": ["small", "small"],
        "starts_on": [start, start],
        "ends_on": [None, log.as_of],
    }
    pairs = [row for row in content if "course" in row] + [{"content_id": "big7", "course": "small"}]
    found = lists(log, ranker, learner_courses=enrolments, course_items=pairs)
    assert sorted(found["ann"]) == ["big7", "open", "small1", "small2"]
    assert found["left"] == found["visitor"] == ["open"]
    assert lists(log, ranker, "popular_items", learner_courses=enrolments, course_items=pairs)["ann"][0] == "big7"
    assert len(lists(log, ranker)["visitor"]) == 10


@each_ranker
def test_ages_are_hard_limits(logs, ranker):
    content = [
        {"content_id": "any"},
        {"content_id": "young", "max_age": 12},
        {"content_id": "teen", "min_age": 13, "max_age": 17},
        {"content_id": "adult", "min_age": 18},
    ]
    births = {"learner_id": ["twelve", "thirteen"], "born_on": [date(2011, 6, 2), date(2011, 6, 1)]}
    log = logs(shuffled(["fan"], ["teen", "adult"]), content, ["twelve", "thirteen", "unknown"])
    found = {who: sorted(items) for who, items in lists(log, ranker, learner_births=births).items()}
    assert (found["twelve"], found["thirteen"], found["unknown"]) == (
        ["any", "young"],
        ["any", "teen"],
        ["any", "young"],
    )


@pytest.fixture(scope="module")
def levels(logs):
    """Preschoolers count and older pupils do chemistry, both in order. One older pupil has done all the art."""
    folders = {"count": ("preschool/counting", 6), "chem": ("upper/chemistry", 12), "art": ("upper/art", 11)}
    content = [
        {"content_id": f"{name}{n}", "title": f"{name} {n}", "folder": folder}
        for name, (folder, lessons) in folders.items()
        for n in range(1, lessons + 1)
    ]
    launches = [("tot", "count1", 5), ("tot", "count2", 2), ("artist", "art1", 2)]
    launches += [("allbut", f"art{n}", 35) for n in range(1, 11)]
    programs = {"tot": "preschool", "artist": "upper", "blank": "upper", "allbut": "upper"}
    for number in range(60):
        name, programs[f"u{number}"] = [("count", "preschool"), ("chem", "upper")][number % 2]
        days = range(70 - number, 0, -4)
        launches += [(f"u{number}", f"{name}{n + 1}", ago) for n, ago in enumerate(days[: folders[name][1]])]
    return logs(launches, content, ["blank"], programs), programs


@each_ranker
def test_what_only_other_programs_use_is_not_offered(levels, ranker):
    log, programs = levels
    for who, items in lists(log, ranker).items():
        assert {item.startswith("count") for item in items} == {programs[who] == "preschool"}


def test_one_learner_who_strays_opens_nothing_to_their_program(logs, levels):
    log, programs = levels
    strays = [("u0", f"chem{n}", 1) for n in range(1, 10)]
    found = lists(logs([*log.launches, *strays], log.content, ["blank"], programs), Single("popular_lately"))
    assert found["tot"] == ["count3", "count4", "count5", "count6"]


def test_a_program_that_is_only_a_label_withholds_nothing(logs):
    rng = np.random.default_rng(0)
    launches = [(f"u{n}", f"item{item}", 1) for n in range(40) for item in rng.choice(30, 3, replace=False)]
    programs = {f"u{n}": f"job{n % 10}" for n in range(40)}
    ranker = Single("popular_lately")
    assert lists(logs(launches, programs=programs), ranker) == lists(logs(launches), ranker)


@each_ranker
def test_the_next_lesson_comes_before_a_later_one(levels, ranker):
    found = lists(levels[0], ranker)
    assert found["tot"] == ["count3", "count4", "count5", "count6"]
    assert found["artist"][0] == "art2"
    for subject in ("chem", "art"):
        own = [item for item in found["blank"] if item.startswith(subject)]
        assert own == [f"{subject}{n + 1}" for n in range(len(own))]


@each_ranker
def test_position_outweighs_popularity_and_skipped_lessons_come_last(logs, ranker):
    content = [{"content_id": item, "course": "c", "position": place} for place, item in enumerate("edcba")]
    log = logs([*shuffled(["fan0", "fan1"], ["a", "e"]), ("ann", "d", 1)], content, ["newcomer"])
    found = lists(log, ranker)
    assert (found["ann"], found["newcomer"]) == (list("cbae"), list("edcba"))
    rows = log.recommended(Recommender(ranker, 14, 0)).filter(learner_id="ann")
    assert rows["reason"][0] == "Comes after “d”, which you opened in the past week"
    assert rows["score"].is_sorted(descending=True)


def test_an_order_that_the_catalogue_does_not_show_is_learnt(logs):
    launches = [(f"u{n}", item, ago) for n in range(6) for item, ago in [("m", 60), ("z", 50), ("a", 1)]]
    assert lists(logs(launches, learners=["newcomer"]), Single("popular_lately"))["newcomer"] == ["m", "z", "a"]
