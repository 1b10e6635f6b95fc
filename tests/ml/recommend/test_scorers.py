from datetime import timedelta

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from learnloop_ml.recommend import collaborative
from learnloop_ml.recommend.groups import GROUPS, SCORERS
from learnloop_ml.recommend.products import best_of_product


def all_scores(name, history):
    scorer, (learners, items) = SCORERS[name](history), history.shape
    every_item = np.tile(np.arange(items, dtype=np.int32), (learners, 1))
    return scorer.score(scorer.profiles(np.arange(learners)), every_item)


def by_id(name, history, learner=0):
    return dict(zip(history.catalogue.items["content_id"], all_scores(name, history)[learner], strict=True))


@pytest.fixture(scope="module")
def histories(courses, logs):
    """One morning, seen from 20 days later and from the log as it then stood. `art3` is retired."""
    retired = {"retired_on": courses.as_of - timedelta(30)}
    content = [row | retired if row["content_id"] == "art3" else row for row in courses.content]
    everyone = courses.tables["learners"].collect()["learner_id"]
    past = [launch for launch in courses.launches if launch[2] > 20]
    return [logs(launches, content, everyone).history(days_ago=20) for launches in (courses.launches, past)]


@pytest.mark.parametrize("name", SCORERS)
def test_every_scorer_keeps_the_contract(name, histories):
    history, without_the_future = histories
    scores, scorer, some = all_scores(name, history), SCORERS[name](history), np.array([7, 3, 200])

    assert np.isfinite(scores).all() and scores.max() > 0
    np.testing.assert_array_equal(scores, all_scores(name, without_the_future))
    assert (~history.offered).sum() == 1 and not scores[:, ~history.offered].any()
    # A learner's scores do not depend on who else is scored, and a search finds the same values.
    items, found = best_of_product(scorer.profiles(some), scorer.leads, 5)
    np.testing.assert_allclose(found, np.take_along_axis(scores[some], items, axis=1) * (items >= 0), atol=1e-5)


@pytest.mark.parametrize("name", [*GROUPS["content"], *GROUPS["collaborative"]])
def test_every_personal_scorer_finds_the_learners_own_course(name, courses):
    history = courses.history()
    course = history.catalogue.items["content_id"].str.head(3).to_numpy()
    learners = np.flatnonzero((history.idle_days < 7) & (history.counts < 15))
    best = np.where(history.seen.toarray(), -1, all_scores(name, history))[learners].argmax(axis=1)
    assert (course[best] == course[history.item[history.starts[learners]]]).mean() > 0.9


def test_the_measures_of_popularity_differ(logs):
    launches = [(who, "classic", 200) for who in "abc"] + [("d", "replayed", 5)] * 9 + [(who, "new", 1) for who in "ef"]
    history = logs(launches).history()
    expected = {"popular_by_learners": "classic", "popular_by_launches": "replayed", "popular_now": "new"}
    for name, item in expected.items():
        scores = by_id(name, history)
        assert max(scores, key=scores.get) == item


def test_folder_preference_is_the_posterior_predictive(logs):
    folders = {"seen": "a/x", "sibling": "a/x", "cousin": "a/y", "stranger": "b"}
    content = [{"content_id": item, "folder": folder} for item, folder in folders.items()]
    history = logs([("ann", "seen", 1)], content).history()

    # With one launch and a concentration of 2, a walk follows the learner at each fork with probability 1/3. The base
    # measure gives the launched item 1.1 and each other 0.1.
    stops_in_a, stops_in_x = 1 / 3 * 2 / 3, 1 / 3 * 1 / 3
    scores = by_id("folder_preference", history)
    assert scores["cousin"] == pytest.approx(stops_in_a * 0.1 / 1.3)
    assert scores["sibling"] == pytest.approx(stops_in_a * 0.1 / 1.3 + stops_in_x * 0.1 / 1.2)
    assert scores["stranger"] == 0


def test_titles_link_items_in_a_flat_catalogue(logs):
    titles = {"1": "Adding fractions", "2": "Dividing FRACTIONS", "3": "Roman history"}
    history = logs([("ann", "1", 1)], [{"content_id": key, "title": title} for key, title in titles.items()]).history()
    scores = by_id("tf_idf", history)
    assert scores["2"] > scores["3"] == 0


def test_lesson_10_comes_after_lesson_9(logs):
    history = logs([("ann", "l9", 1)], [{"content_id": f"l{n}", "folder": "f"} for n in (1, 9, 10, 11)]).history()
    scores = by_id("next_in_folder", history)
    assert scores["l10"] > scores["l11"] > scores["l1"] == 0


def test_ease_is_a_ridge_regression_of_each_item_on_the_others(courses, monkeypatch):
    monkeypatch.setattr(collaborative, "LINKS_PER_ITEM", 1000)
    history = courses.history()
    seen = history.seen.toarray()
    others = np.delete(seen, 5, axis=1)
    expected = Ridge(collaborative.EASE_PENALTY, fit_intercept=False).fit(others, seen[:, 5]).predict(others)
    np.testing.assert_allclose(all_scores("ease", history)[:, 5], expected, atol=1e-4)


def test_transitions_have_a_direction(logs):
    path = [(who, item, 3) for who in ("bob", "cy") for item in ("before", "this", "after")]
    scores = by_id("next_item", logs([*path, ("ann", "this", 1)]).history())
    assert scores["after"] > scores["before"] == 0
