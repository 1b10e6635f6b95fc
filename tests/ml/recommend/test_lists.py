from datetime import timedelta

import polars as pl
import pytest

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.recommend import model
from learnloop_ml.recommend.groups import GROUPS
from learnloop_ml.recommend.model import Recommender
from learnloop_ml.recommend.rankers import VOTES, Single
from learnloop_ml.recommend.training import fit_recommender

RANKERS = [*VOTES.values(), *map(Single, ["popular_lately", "popular_now", "ease", "tf_idf"])]


def lists_for(log, ranker=None):
    """By default, with the model that a run would choose."""
    rows = log.recommended(Recommender(ranker, 14, 0) if ranker else fit_recommender(log.tables, log.as_of).model)
    return {who: part for (who,), part in rows.partition_by("learner_id", as_dict=True).items()}


def test_three_items_with_two_seen_give_one_row(logs):
    lists = lists_for(logs([("ann", "a", 2), ("ann", "b", 1)], [{"content_id": "c"}]))
    assert lists["ann"].select("rank", "content_id").rows() == [(1, "c")]


def test_one_item_that_was_seen_gives_no_row(logs):
    assert lists_for(logs([("ann", "a", 1)])) == {}


def test_a_log_with_no_launch_is_refused(logs):
    log = logs([], [{"content_id": "a"}], ["ann"])
    with pytest.raises(NotEnoughData, match="launches"):
        fit_recommender(log.tables, log.as_of)


@pytest.mark.parametrize("ranker", RANKERS)
def test_nothing_seen_retired_or_unpublished_is_listed_and_every_list_is_full(logs, ranker):
    # The keen learner has seen far more of the popular items than a search reads at first.
    launches = [(who, f"hit{n}", 1) for who in ("keen", "fan") for n in range(150)]
    launches += [(who, item, 1) for who in ("fan", "bob") for item in ("retired", "preview", "hit0")]
    content = [
        {"content_id": "retired", "retired_on": logs.as_of},
        {"content_id": "preview", "published_on": logs.as_of},
        *({"content_id": f"quiet{n}", "retired_on": logs.as_of + timedelta(1)} for n in range(12)),
    ]
    lists = lists_for(logs(launches, content, ["newcomer"]), ranker)

    assert set(lists) == {"keen", "fan", "bob", "newcomer"}
    for who, rows in lists.items():
        assert rows["rank"].to_list() == list(range(1, 11)) and rows["content_id"].n_unique() == 10
        assert rows["score"].is_sorted(descending=True)
        assert not {"retired", "preview", *(item for seer, item, _ in launches if seer == who)} & {*rows["content_id"]}


def test_a_learner_with_no_launch_gets_a_labelled_popular_list(logs):
    launches = [(f"fan{n}", f"item{item}", 1) for item in range(12) for n in range(12 - item)]
    rows = lists_for(logs(launches, learners=["newcomer"]))["newcomer"]
    assert rows["content_id"].to_list() == [f"item{n}" for n in range(10)]
    assert set(rows["reason"]) == {"Popular with other learners"}
    assert rows["popularity_rank"].to_list() == list(range(1, 11))
    assert rows["collaborative"].max() == 0 and rows["collaborative_rank"].is_null().all()


def test_an_item_with_no_launch_is_reached_through_its_folder(logs):
    launches = [(f"fan{n}", f"hit{item}", 1) for item in range(40) for n in range(3)] + [("ann", "comets", 1)]
    content = [{"content_id": item, "folder": "Science/Space"} for item in ("asteroids", "comets")]
    row = lists_for(logs(launches, content))["ann"].filter(content_id="asteroids")
    assert row.select("reason", "content_rank").rows() == [("More from Science › Space", 1)]


def test_groups_with_disjoint_tastes_get_different_lists(logs):
    launches = [
        (f"{taste}{who}", f"{taste}-{(who + n) % 20}", 1)
        for taste, size in {"art": 60, "law": 20}.items()
        for who in range(size)
        for n in range(8)
    ]
    for who, rows in lists_for(logs(launches)).items():
        assert set(rows["content_id"].head(3).str.head(3)) == {who[:3]}


@pytest.mark.parametrize(("ago", "when"), [(7, "in the past week"), (8, "in the past month"), (31, "earlier")])
def test_a_reason_names_the_item_that_led_to_it(logs, ago, when):
    path = [(who, item, 3) for who in ("bob", "cy") for item in ("x", "y")]
    content = [{"content_id": "x", "title": "<b>{0}</b>", "kind": "Video"}]
    rows = lists_for(logs([*path, ("ann", "x", ago), ("ann", "z", ago)], content))["ann"]
    assert rows["reason"].to_list() == [f"Often follows “<b>{{0}}</b>”, which you watched {when}"]


def test_one_learners_path_is_not_called_often(logs):
    rows = lists_for(logs([("bob", "x", 3), ("bob", "y", 3), ("ann", "x", 1)]))["ann"]
    assert rows["content_id"].to_list() == ["y"] and "Often" not in rows["reason"].item()


def test_a_newcomer_gets_their_programs_first_items(logs):
    launches = [(f"law{n}", "torts", 1) for n in range(3)] + [(f"art{n}", "colour", 1) for n in range(4)]
    programs = {who: who[:3] for who, _, _ in launches} | {"newcomer": "law"}
    rows = lists_for(logs(launches, learners=["newcomer"], programs=programs), Single("popular_in_program"))["newcomer"]
    assert rows.select("content_id", "reason").row(0) == ("torts", "Popular in law")


def test_a_popular_list_claims_no_personal_reason(courses):
    rows = courses.recommended(Recommender(Single("popular_lately"), 14, 0))
    is_next_lesson = (pl.col("rank") == 1) & pl.col("reason").str.starts_with("Comes after")
    assert set(rows.remove(is_next_lesson)["reason"]) <= {"Popular with other learners", "Something new to try"}


def test_batches_change_nothing_and_group_ranks_follow_strengths(courses, monkeypatch):
    recommender = Recommender(VOTES["personal_vote"], 14, 0)
    rows = courses.recommended(recommender)
    monkeypatch.setattr(model, "BATCH", 100)
    assert courses.recommended(recommender).equals(rows)
    for group in GROUPS:
        assert rows[group].is_between(0, 1).all()
        in_order = rows.sort(group, descending=True).select(pl.col(f"{group}_rank").diff().over("learner_id"))
        assert in_order.min().item() >= 0
