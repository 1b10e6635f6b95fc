import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score

from learnloop_ml.recommend.metrics import coverage, list_metrics
from learnloop_ml.recommend.products import NO_ITEM


def lists(*rows):
    return np.array(rows, np.int32)


def test_an_empty_list_counts_as_a_miss():
    scores = list_metrics(lists([0, 1], [NO_ITEM, NO_ITEM]), csr_array([[1.0, 1, 0], [0, 0, 1]]), 2)
    assert scores["recall"].mean() == scores["ndcg"].mean() == 0.5


def test_precision_divides_by_the_length_of_the_list():
    scores = list_metrics(lists([4, 3, 0, 2, 1]), csr_array([[1.0, 0, 0, 0, 0]]), 5)
    assert {name: values.item() for name, values in scores.items()} == {
        "precision": 0.2,
        "recall": 1,
        "consumed": 1,
        "ndcg": 0.5,
    }


@pytest.mark.parametrize("length", [5, 10])
def test_ndcg_agrees_with_scikit_learn(length):
    rng = np.random.default_rng(0)
    scores, wanted = rng.random((50, 40)), rng.random((50, 40)) < 0.2
    wanted[:, 0] = True
    ours = list_metrics(np.argsort(-scores).astype(np.int32)[:, :10], csr_array(wanted), length)["ndcg"]
    assert ours.mean() == pytest.approx(ndcg_score(wanted, scores, k=length))


def test_coverage_is_of_the_items_on_offer():
    assert coverage(lists([0, 1], [1, NO_ITEM]), np.array([True, True, True, True, False])) == 0.5
