import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from learnloop_ml.core.logistic import LogisticFit


def test_it_equals_scikit_learns():
    rng = np.random.default_rng(0)
    design, weights = rng.normal(size=(500, 4)), rng.random(500)
    labels = rng.random(500) < expit(design @ [2, -1, 0, 0.3] - 1)
    ours = LogisticFit.fit(design, labels, weights, prior_sd=0.5)
    theirs = LogisticRegression(C=0.25, tol=1e-9).fit(design, labels, weights)
    assert [ours.intercept, *ours.slopes] == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=1e-3)


@pytest.mark.parametrize(("rows", "lowest", "highest"), [(0, 0.5, 0.5), (50, 0.99, 0.9999)])
def test_one_outcome_or_none_gives_a_probability(rows, lowest, highest):
    fitted = LogisticFit.fit(np.zeros((rows, 1)), np.ones(rows))
    assert lowest <= fitted.probabilities(np.zeros((1, 1))).item() <= highest
