"""Parts of a product of two sparse matrices, found row by row so that the whole product never exists."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from learnloop_ml.core.compiling import kernel

NO_ITEM = -1
"""Pads a row that has fewer items than places."""
WHOLE_ROW = 2**30

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


class Allowed(NamedTuple):
    """The columns that each row may have. Rows that are alike share an audience, which keeps this small."""

    audience: np.ndarray
    """Each row's row in `columns`."""
    columns: np.ndarray


def _parts(matrix: csr_array) -> Parts:
    """One set of types, so that each kernel is compiled once."""
    return (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.float32, copy=False),
    )


def best_of_product(
    left: csr_array,
    right: csr_array,
    count: int,
    banned: csr_array | None = None,
    depth: int = WHOLE_ROW,
    allowed: Allowed | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of the `count` largest positive entries in each row of `left @ right`, best first.

    A row of `right` is read only to `depth` allowed entries, plus one for each banned column.
    """
    banned = csr_array((left.shape[0], 1)) if banned is None else banned
    allowed = allowed or Allowed(np.zeros(left.shape[0], np.int32), np.ones((1, right.shape[1]), bool))
    columns = np.full((left.shape[0], count), NO_ITEM, np.int32)
    values = np.zeros(columns.shape, np.float32)
    work = np.zeros(right.shape[1], np.float32), np.zeros(right.shape[1], bool), np.zeros(right.shape[1] + 1, np.int32)
    _best(_parts(left), _parts(right), _parts(banned), *allowed, depth, *work, columns, values)
    return columns, values


def product_at(left: csr_array, right: csr_array, columns: np.ndarray) -> np.ndarray:
    """`left @ right` at the given columns of each row. Suits a `right` with short rows."""
    values = np.zeros(columns.shape, np.float32)
    _scatter(_parts(left), _parts(right), columns, np.zeros(right.shape[1], np.float32), values)
    return values


def dots_at(left: csr_array, right_transposed: csr_array, columns: np.ndarray) -> np.ndarray:
    """The same as `product_at`, for a `right` with short columns."""
    values = np.zeros(columns.shape, np.float32)
    _gather(_parts(left), _parts(right_transposed), columns, np.zeros(left.shape[1], np.float32), values)
    return values


def values_at(matrix: csr_array, columns: np.ndarray) -> np.ndarray:
    return product_at(eye_array(len(columns), format="csr"), matrix, columns)


def as_matrix(columns: np.ndarray, values: np.ndarray, width: int) -> csr_array:
    """Padded rows as a sparse matrix, in the order given."""
    kept = columns != NO_ITEM
    starts = np.r_[0, kept.sum(axis=1).cumsum()].astype(np.int32)
    return csr_array((values[kept].astype(np.float32), columns[kept], starts), shape=(len(columns), width))


def row_numbers(matrix: csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def scaled(matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> csr_array:
    """Multiply each row and each column by its factor, and drop the entries that become zero."""
    result = matrix.astype(np.float32)
    if rows is not None:
        result.data *= np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        result.data *= columns[matrix.indices]
    result.eliminate_zeros()
    return result


def unit_rows(matrix: csr_array, power: int = 1) -> csr_array:
    """Rows that sum to 1, or with `power` 2 have length 1."""
    sizes = np.bincount(row_numbers(matrix), matrix.data**power, matrix.shape[0]) ** (1 / power)
    return scaled(matrix, rows=1 / np.maximum(sizes, 1e-12))


# Unsigned positions spare numba a test for negative indices in the inner loops.


@kernel()
def _best(
    left: Parts,
    right: Parts,
    banned: Parts,
    audience: np.ndarray,
    is_allowed: np.ndarray,
    depth: int,
    sums: np.ndarray,
    is_touched: np.ndarray,
    touched: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    starts, targets, weights = right
    for row in range(len(columns)):
        found, reach = 0, depth + banned[0][row + 1] - banned[0][row]
        may_have = is_allowed[audience[row]]
        for entry in range(left[0][row], left[0][row + 1]):
            source, factor, taken = left[1][entry], left[2][entry], 0
            for link in range(np.uint64(starts[source]), np.uint64(starts[source + 1])):
                column = np.uint32(targets[link])
                if not may_have[column]:
                    continue
                sums[column] += factor * weights[link]
                if not is_touched[column]:
                    is_touched[column], touched[found] = True, column
                    found += 1
                taken += 1
                if taken == reach:
                    break
        for entry in range(banned[0][row], banned[0][row + 1]):
            sums[banned[1][entry]] = 0
        for number in range(found):
            column, place = np.uint32(touched[number]), columns.shape[1] - 1
            value, sums[column], is_touched[column] = sums[column], 0, False
            if value > values[row, place]:
                while place > 0 and value > values[row, place - 1]:
                    columns[row, place], values[row, place] = columns[row, place - 1], values[row, place - 1]
                    place -= 1
                columns[row, place], values[row, place] = column, value


@kernel()
def _scatter(left: Parts, right: Parts, columns: np.ndarray, sums: np.ndarray, values: np.ndarray) -> None:
    starts, targets, weights = right
    for row in range(len(columns)):
        # Only the sums that will be read need to start from zero.
        for place in range(columns.shape[1]):
            sums[columns[row, place]] = 0
        for entry in range(left[0][row], left[0][row + 1]):
            source, factor = left[1][entry], left[2][entry]
            for link in range(np.uint64(starts[source]), np.uint64(starts[source + 1])):
                sums[np.uint32(targets[link])] += factor * weights[link]
        for place in range(columns.shape[1]):
            if columns[row, place] != NO_ITEM:
                values[row, place] = sums[columns[row, place]]


@kernel()
def _gather(left: Parts, right: Parts, columns: np.ndarray, spread: np.ndarray, values: np.ndarray) -> None:
    starts, sources, weights = right
    for row in range(len(columns)):
        for entry in range(left[0][row], left[0][row + 1]):
            spread[left[1][entry]] = left[2][entry]
        for place in range(columns.shape[1]):
            column, total = columns[row, place], np.float32(0)
            if column != NO_ITEM:
                for link in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                    total += spread[np.uint32(sources[link])] * weights[link]
            values[row, place] = total
        for entry in range(left[0][row], left[0][row + 1]):
            spread[left[1][entry]] = 0
