import numpy as np
import pytest
from scipy.sparse import random_array

from learnloop_ml.recommend.products import NO_ITEM, best_of_product, dots_at, product_at


@pytest.fixture
def matrices():
    shapes = [(40, 25), (25, 60), (40, 60)]
    return [random_array(shape, density=0.08, format="csr", rng=seed) for seed, shape in enumerate(shapes)]


def test_the_best_entries_are_those_of_the_dense_product(matrices):
    left, right, banned = matrices
    dense = np.where(banned.toarray() > 0, 0, (left @ right).toarray())

    columns, values = best_of_product(left, right, 8, banned)

    expected = np.argsort(-dense, axis=1)[:, :8]
    np.testing.assert_allclose(values, np.take_along_axis(dense, expected, axis=1), rtol=1e-5)
    np.testing.assert_array_equal(columns, np.where(values > 0, expected, NO_ITEM))
    assert (columns == NO_ITEM).any()


def test_chosen_entries_are_those_of_the_dense_product(matrices):
    left, right, _ = matrices
    columns = np.random.default_rng(0).integers(NO_ITEM, 60, (40, 30), dtype=np.int32)
    expected = np.take_along_axis((left @ right).toarray(), columns, axis=1) * (columns != NO_ITEM)

    np.testing.assert_allclose(product_at(left, right, columns), expected, rtol=1e-5)
    np.testing.assert_allclose(dots_at(left, right.T.tocsr(), columns), expected, rtol=1e-5)
