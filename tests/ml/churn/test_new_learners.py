import pickle
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

from learnloop_ml.churn.new_learners import fit_new_learners
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.segments.learner_types import fit_types
from learnloop_ml.segments.settings import SegmentsSettings
from tests.support.planted_types import AS_OF, FIRST_SIGN_UP, as_tables, draw_series

pytestmark = pytest.mark.xdist_group("new_learners")

DAY = FIRST_SIGN_UP + timedelta(95)
NO_NETWORKS = ChurnSettings(network_steps=0)


@pytest.fixture(scope="module")
def planted():
    types, counts = draw_series(1200, 4)
    tables = as_tables(counts)
    tables["learner_types"] = fit_types(tables, SegmentsSettings()).model.predict(tables, AS_OF)["learner_types"].lazy()
    return types, tables, fit_new_learners(tables, ChurnSettings(network_width=16))


def test_the_whole_ladder_is_scored_by_days_observed(planted):
    scores = planted[2].tables["by_days_observed"]
    ladder = ["logistic_regression", "random_forest", "lightgbm", "lstm", "lstm_with_embedding", "parallel_lstm"]
    assert {"auc", "pr_auc", "log_loss", "calibration_error", "precision", "recall"} <= set(scores.columns)
    for name in ladder:
        assert scores.filter(model=name)["days_observed"].to_list() == list(range(1, 8))
        assert scores.filter(model=name, days_observed=7)["auc"].item() > 0.9, name


def test_attention_identifies_planted_types_from_five_days(planted):
    types, tables, report = planted
    truth = (
        tables["learner_types"].collect().group_by(planted=pl.Series(types)).agg(pl.col("learner_type").mode().first())
    )
    unseen_types, counts = draw_series(500, 4, seed=1)
    rows = as_tables(counts)["new_learner_snapshots"].filter(pl.col("days_observed") <= 5).collect()
    inferred = report.model.typing.inferred_types(rows).filter(rows["days_observed"] == 5)
    assert (inferred == truth.sort("planted")["learner_type"].gather(unseen_types)).mean() > 0.8  # Chance is 0.2.
    assert report.tables["type_accuracy"].filter(days_observed=5)["accuracy"].item() > 0.8


def test_the_parallel_network_equals_a_plain_numpy_one(planted):
    trained = planted[2].model.typing.trained
    net = trained.networks
    days = np.random.default_rng(0).normal(size=(7, 1, net.embedding.shape[1])).astype(np.float32)
    last_states = []
    for branch in range(2, len(net.from_state)):
        state = memory = np.zeros(16)
        for day in days[:, 0]:
            embedded = np.maximum(day @ net.embedding[1] + net.embedding_bias[1, 0, 0], 0)
            gates = embedded @ net.from_input[branch, :32] + state @ net.from_state[branch] + net.gate_bias[branch, 0]
            admit, keep, candidate, show = np.split(gates, 4)
            memory = expit(keep) * memory + expit(admit) * np.tanh(candidate)
            state = expit(show) * np.tanh(memory)
        last_states.append(state)
    weights = softmax(np.array(last_states) @ net.typing_vector)
    log_odds, attention = trained(days)
    assert attention[:, -1, 0] == pytest.approx(weights, abs=1e-4)
    assert log_odds[2, -1, 0] == pytest.approx(
        weights @ last_states @ net.readout[2] + net.readout_bias[2].item(), abs=1e-4
    )


def test_a_prediction_needs_neither_later_days_nor_types_nor_labels(planted):
    _, tables, report = planted
    past = {"new_learner_snapshots": tables["new_learner_snapshots"].filter(pl.col("day") <= DAY)}
    risk = pickle.loads(pickle.dumps(report.model)).predict(past, DAY)["new_learner_risk"]
    week = tables["new_learner_labels"].filter(pl.col("signed_up_on").is_between(DAY - timedelta(7), DAY, "left"))
    assert risk["learner_id"].equals(week.collect()["learner_id"])
    assert risk.null_count().sum_horizontal().item() == 0
    rows = tables["new_learner_snapshots"].join(week, "learner_id", "semi", maintain_order="left").collect()
    assert risk["p_churn"].to_numpy() == pytest.approx(report.model.probabilities(rows)[rows["day"] == DAY], abs=1e-6)


def test_a_week_without_sign_ups_gives_an_empty_table(planted):
    _, tables, report = planted
    assert report.model.predict(tables, AS_OF)["new_learner_risk"].is_empty()


def test_few_outcomes_give_the_base_rate_and_say_so():
    tables = as_tables(draw_series(40, 2)[1])
    report = fit_new_learners(tables, ChurnSettings())
    churned = tables["new_learner_labels"].collect()["has_churned"].sum()
    assert report.model.predict(tables, DAY)["new_learner_risk"]["p_churn"].to_numpy() == pytest.approx(
        (churned + 0.5) / 41
    )
    assert "base rate" in report.notes[0]


def test_a_class_that_joined_on_one_day_gets_an_untested_model():
    tables = as_tables(draw_series(200, 2)[1])
    tables["new_learner_labels"] = tables["new_learner_labels"].with_columns(signed_up_on=FIRST_SIGN_UP)
    report = fit_new_learners(tables, NO_NETWORKS)
    assert (report.winner, report.validation) == ("blend", None)
    assert "untested" in report.notes[0]


def test_no_finished_fortnight_is_refused():
    tables = as_tables(draw_series(40, 2)[1])
    tables["new_learner_labels"] = tables["new_learner_labels"].with_columns(has_churned=pl.lit(None, bool))
    with pytest.raises(NotEnoughData, match="14 days ago"):
        fit_new_learners(tables, NO_NETWORKS)
