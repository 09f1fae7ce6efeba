"""Operations that numpy and torch spell differently, so that one forward pass runs on both.

All else comes from `library_of(array)`, or is a method that both kinds of array have.
"""

import sys
from typing import Any

import numpy as np

from patentstream_models.columns.kernels import kernel, kernel_helper, summing_kernel
from patentstream_models.columns.types import (
    DoubleMatrix,
    Doubles,
    FloatMatrix,
    Floats,
    Int8Matrix,
    Ints,
)

type Array = Any
"""A numpy array or a torch tensor."""


def library_of(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def softmax(logits: Array) -> Array:
    """Over the last axis."""
    if not isinstance(logits, np.ndarray):
        return logits.softmax(-1)
    weights = logits - logits.max(-1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(-1, keepdims=True)
    return weights


def sigmoid(logits: Array) -> Array:
    if not isinstance(logits, np.ndarray):
        return logits.sigmoid()
    return 0.5 + 0.5 * np.tanh(0.5 * logits)  # unlike `exp`, this cannot overflow


def relu(values: Array) -> Array:
    """In place."""
    if not isinstance(values, np.ndarray):
        return values.relu_()
    # Against an array of zeros, numpy is two to four times as fast as against the number.
    return np.maximum(values, np.zeros(values.shape[1:], values.dtype), out=values)


def transposed(matrix: Array) -> Array:
    """A copy whose rows are contiguous, so that operations along them are fast."""
    return matrix.T.copy() if isinstance(matrix, np.ndarray) else matrix.T.contiguous()


def as_places(values: Array, last: int) -> Array:
    """Rounds non-negative numbers down to indices. NaN and those too large become `last`."""
    if isinstance(values, np.ndarray):
        return np.fmin(values, last).astype(np.int64)
    return values.detach().nan_to_num(last).clamp(max=last).long()


def search_rows(table: Array, row: Array, values: Array) -> Array:
    """`searchsorted` of each value in its own row of the table, whose rows are sorted.

    `values` is a matrix. `row` has its shape, or one column.
    """
    if isinstance(table, np.ndarray):
        row = row.repeat(values.shape[1] // row.shape[1])
        return _search_rows(table, row, values.ravel()).reshape(values.shape)
    by_row = values.detach().reshape(*row.shape, -1).contiguous()
    return library_of(table).searchsorted(table.detach()[row], by_row).reshape(values.shape)


def bag_sums(table: Array, term: Array, weight: Array, sizes: Array, sparse: bool = False) -> Array:
    """For each bag, the weighted sum of its terms' rows of the table: torch's `embedding_bag`.

    numpy's table may be int8. `sparse` asks torch for a sparse gradient.
    """
    if isinstance(table, np.ndarray):
        sums = _int8_bag_sums if table.dtype == np.int8 else _float_bag_sums
        return sums(table, term, weight, sizes)
    return library_of(table).nn.functional.embedding_bag(
        term, table, sizes.cumsum(0) - sizes, mode="sum", sparse=sparse, per_sample_weights=weight
    )


def bag_products(table: Array, term: Array, vectors: Array, sizes: Array) -> Array:
    """For each entry, the dot product of its term's row of an int8 table and its bag's vector."""
    if isinstance(table, np.ndarray):
        return _int8_bag_products(table, term, vectors, sizes)
    of_entry = vectors.repeat_interleave(sizes, dim=0, output_size=len(term))
    return library_of(table).linalg.vecdot(table[term], of_entry)


@kernel_helper
def _sums(table: Array, term: Ints, weight: Floats, sizes: Ints) -> FloatMatrix:
    sums = np.zeros((len(sizes), table.shape[1]), np.float32)
    begin = 0
    for bag in range(len(sizes)):
        total = sums[bag]
        for entry in range(begin, begin + sizes[bag]):
            row, factor = table[term[entry]], weight[entry]
            for column in range(len(total)):
                total[column] += factor * np.float32(row[column])
        begin += sizes[bag]
    return sums


@summing_kernel
def _int8_bag_sums(table: Int8Matrix, term: Ints, weight: Floats, sizes: Ints) -> FloatMatrix:
    return _sums(table, term, weight, sizes)


@summing_kernel
def _float_bag_sums(table: FloatMatrix, term: Ints, weight: Floats, sizes: Ints) -> FloatMatrix:
    return _sums(table, term, weight, sizes)


@summing_kernel
def _int8_bag_products(table: Int8Matrix, term: Ints, vectors: FloatMatrix, sizes: Ints) -> Floats:
    products = np.empty(len(term), np.float32)
    begin = 0
    for bag in range(len(sizes)):
        vector = vectors[bag]
        for entry in range(begin, begin + sizes[bag]):
            row, total = table[term[entry]], np.float32(0)
            for column in range(len(vector)):
                total += vector[column] * np.float32(row[column])
            products[entry] = total
        begin += sizes[bag]
    return products


@kernel
def _search_rows(table: DoubleMatrix, row: Ints, values: Doubles) -> Ints:
    places = np.zeros(len(values), np.int64)
    for at in range(len(values)):
        for entry in table[row[at]]:
            places[at] += entry < values[at]
    return places
