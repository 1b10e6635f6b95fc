import pickle

import numpy as np
import polars as pl
import pytest

from learnloop_ml.recommend.groups import GROUPS, SCORERS
from learnloop_ml.recommend.log import Log, day_number
from learnloop_ml.recommend.rankers import BLENDERS, Single
from learnloop_ml.recommend.training import fit_recommender
from learnloop_ml.recommend.windows import split, window_length


@pytest.fixture(scope="module")
def report(courses):
    return fit_recommender(courses.tables, courses.as_of)


def test_the_blend_stands_among_close_scores_and_finds_the_planted_order(report):
    scores = {each.name: each.metrics[report.metric] for each in report.candidates}
    assert {*SCORERS, *BLENDERS} <= set(scores)
    assert report.winner == "blend" and scores["blend"] == pytest.approx(max(scores.values()), abs=0.005)
    assert scores[report.baseline] == max(scores[name] for name in GROUPS["popularity"]) < 0.4
    assert all(scores[name] > 0.7 for name in [*BLENDERS, "conditional_logit", "blend"])
    assert report.validation.evaluate(report.validation.model) == scores[report.winner]


def test_the_report_has_intervals_lifts_and_an_ablation(report):
    metrics = report.candidate(report.winner).metrics
    assert metrics["ndcg_lower"] < metrics["ndcg_at_10"] < metrics["ndcg_upper"]
    assert metrics["ndcg_cold"] < metrics["ndcg_warm"] and 0.5 < metrics["coverage"] <= 1
    lift = report.tables["lift"]
    assert lift.height == 4 * 6 and (lift["lower"] > 1).all()
    at_ten = lift.filter(metric="ndcg", recommendations=10)["lift"].item()
    assert at_ten == pytest.approx(report.score(report.winner) / report.score(report.baseline))
    assert report.tables["ablation"]["group"].to_list() == list(GROUPS)


def test_the_ablation_finds_the_only_group_that_knows(courses, logs):
    ids = sorted({item for _, item, _ in courses.launches})
    hidden = dict(zip(ids, np.random.default_rng(0).permutation(len(ids)).astype(str), strict=True))
    log = logs([(who, str(hidden[item]), ago) for who, item, ago in courses.launches])
    lost = fit_recommender(log.tables, log.as_of).tables["ablation"]
    assert lost.filter(pl.col("lower") > 0.1)["group"].to_list() == ["collaborative"]


def test_a_single_scorer_is_published_when_no_blend_beats_it(logs):
    items = [f"item{n:02}" for n in range(40)]
    launches = [(f"l{who}", items[n], ago) for who in range(100) for n, ago in enumerate(range(who + 9, 0, -7))]
    log = logs(launches)
    report = fit_recommender(log.tables, log.as_of)
    assert set(BLENDERS) <= {each.name for each in report.candidates}
    assert report.model.ranker == Single(report.winner)


@pytest.mark.parametrize("seed", range(3))
def test_a_thin_log_of_pure_popularity_gets_lists_as_good_as_the_true_order(logs, seed):
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 61)
    shares /= shares.sum()
    launches = [(f"l{rng.integers(120)}", f"i{rng.choice(60, p=shares)}", rng.integers(1, 200)) for _ in range(500)]
    log = logs([(who, item, int(ago)) for who, item, ago in launches])
    report = fit_recommender(log.tables, log.as_of)
    assert report.winner in ("conditional_logit", "popular_by_learners")

    listed = best = 0
    for (who,), rows in log.recommended(report.model).group_by("learner_id"):
        seen = [int(item[1:]) for seer, item, _ in launches if seer == who]
        listed += sum(shares[int(item[1:])] for item in rows["content_id"])
        best += np.delete(shares, seen)[:10].sum()
    assert listed > 0.85 * best


def test_the_model_names_no_learner_and_serves_new_ones(report, courses, logs):
    saved = pickle.dumps(report.model)
    assert b"art-0" not in saved and b"art0" not in saved
    later = logs([*courses.launches, ("late", "new0", 1)], [{"content_id": f"new{n}", "folder": "new"} for n in (0, 1)])
    assert later.recommended(pickle.loads(saved)).filter(learner_id="late").height == 10


def test_the_same_seed_gives_the_same_lists(report, courses):
    again = fit_recommender(courses.tables, courses.as_of)
    assert courses.recommended(again.model).equals(courses.recommended(report.model))


def test_no_training_window_reaches_a_held_out_day(courses):
    today = day_number(courses.as_of)
    training, held_out = split(Log.read(courses.tables, courses.as_of), today, 14, 3000, 0)
    assert max(each.start for each in training) + 14 <= min(each.start for each in held_out)
    assert held_out[0].start + 14 == today


def test_a_sparser_log_gets_a_longer_window(logs):
    def length(per_day):
        log = logs([(f"l{ago}-{n}", "a", ago) for ago in range(1, 390) for n in range(per_day)])
        return window_length(Log.read(log.tables, log.as_of), day_number(log.as_of))

    assert [length(per_day) for per_day in (25, 10, 1)] == [14, 30, 90]


@pytest.mark.parametrize("seed", range(4))
def test_small_odd_logs_give_every_learner_what_is_left(logs, seed):
    rng = np.random.default_rng(seed)
    learners, items, days = [(10, 1, 1), (60, 3, 4), (150, 2, 30), (200, 12, 9)][seed]
    launches = [
        (f"l{rng.integers(learners)}", f"i{rng.integers(items)}", int(rng.integers(days)) + 1) for _ in range(400)
    ]
    log = logs(launches)
    rows = log.recommended(fit_recommender(log.tables, log.as_of).model)
    for who in {launch[0] for launch in launches}:
        left = items - len({item for seer, item, _ in launches if seer == who})
        assert rows.filter(learner_id=who).height == min(left, 10)
