"""Data rows in the form that the tile loops read: centred, scaled, and dense or sparse.

The form follows from the values alone, so dense and sparse input give the very same numbers.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from widemargin.runtime.arrays import Data, Indices, Precision, Tile, Vector
from widemargin.runtime.jit import compiled
from widemargin.runtime.team import Team

SAMPLE_ROWS = 63
"""Rows that decide the centre and the layout. Neither needs to be exact."""

# Cycles for one multiply-add of a feature into a panel. A sparse row loads one operand for each
# of them, from the first-level cache only while the panel has few features.
DENSE_COST, NEAR_SPARSE_COST, FAR_SPARSE_COST = 4.5, 6.0, 11.0
NEAR_FEATURES = 128

CONVERSION_COST = 25
"""Cycles to convert one entry, overstated so that each part's float64 copy stays small."""


OFFSET = 100
"""A column's distance from zero, over its spread, beyond which inner products lose too much."""


def _sample(X: Data) -> Data:
    return X[:: -(-X.shape[0] // SAMPLE_ROWS)]


def offsets(X: Data) -> Vector:
    """A typical value of each column that lies far from zero, and zero for the others."""
    values = X.data if issparse(X) else _sample(X)
    if not len(values) or -OFFSET <= float(values.min()) <= float(values.max()) <= OFFSET:
        return np.zeros(X.shape[1])
    sample = _sample(X).astype(float)
    low, high = (
        end.toarray().ravel() if issparse(X) else end for end in (sample.min(0), sample.max(0))
    )
    return np.where(np.maximum(low, -high) / OFFSET > np.maximum(high / 2 - low / 2, 1), low, 0.0)


class Rows(NamedTuple):
    """Row i is `values[starts[i]:stops[i]]`, with `features` naming the columns if it is sparse."""

    values: Tile
    features: NDArray[np.uint32]
    starts: Indices
    stops: Indices
    norms: Tile
    width: int
    sparse: bool


@dataclass(frozen=True)
class Frame:
    """The map from x to (x - centre)·scale, and whether zeros are skipped afterwards."""

    centre: Vector
    scale: Vector
    sparse: bool
    cost: float
    """Cycles for one row against one panel."""

    @classmethod
    def around(cls, X: Data, scale: float | Vector, *, centred: bool, thrift: float = 1.0) -> Self:
        """The frame that suits `X`.

        Centring keeps offsets from cancelling in distances. The centre is a median, which also
        turns each column's background value into zeros: sparse data stay sparse, and images or
        one-hot columns that were standardised become sparse again. Zeros are skipped if that makes
        a panel `thrift` times cheaper.
        """
        sample, width = _sample(X), X.shape[1]
        size, centre = sample.shape[0], np.zeros(width)
        full: Any = slice(None)
        filled: Any = 0
        if issparse(sample):  # the median is zero in a column that is mostly zero
            columns, counts = np.unique(sample.indices[sample.data != 0], return_counts=True)
            full, filled = columns[2 * counts >= size], counts[2 * counts < size].sum()
            sample = sample[:, full].toarray() if len(full) else np.empty((size, 0))
        if centred:
            centre[full] = np.sort(sample, axis=0)[size // 2]
        filled += np.count_nonzero(sample != centre[full])
        dense_cost = DENSE_COST * width
        sparse_cost = (
            (NEAR_SPARSE_COST if width <= NEAR_FEATURES else FAR_SPARSE_COST) * filled / size
        )
        return cls(
            centre,
            np.full(width, scale),
            thrift * sparse_cost < dense_cost,
            min(sparse_cost, dense_cost),
        )

    @classmethod
    def for_weights(cls, X: Data) -> Self:
        """The frame for products with a single vector, where SIMD cannot help a sparse row."""
        return cls.around(X, 1.0, centred=False, thrift=2.0 if X.shape[1] <= NEAR_FEATURES else 1.0)

    def rows(self, X: Data, precision: Precision, team: Team) -> Rows:
        """`X` in this frame."""
        n, width = X.shape
        room = np.arange(n + 1) * width
        if issparse(X):
            always = np.flatnonzero(self.centre) if self.sparse else np.arange(width)
            room = np.arange(n + 1) * len(always) + (X.indptr if self.sparse else 0)
        # Each part fills its room from the front, and pages that stay empty are never touched.
        values = np.empty(room[-1] + 1, precision)
        features = np.empty(len(values) if self.sparse else 0, np.uint32)
        starts, stops = np.empty((2, n), np.intp)
        rows = Rows(values, features, starts, stops, np.empty(n, precision), width, self.sparse)

        def convert(start: int, stop: int) -> None:
            if issparse(X):
                ends = X.indptr[start : stop + 1].astype(np.intp)
                span = slice(ends[0], ends[-1])
                part = X.data[span].astype(float), X.indices[span].astype(np.intp), ends - ends[0]
                _read_sparse(*part, always, self.centre, self.scale, rows, start, room[start])
            else:
                block = np.ascontiguousarray(X[start:stop], float)
                _read_dense(block, self.centre, self.scale, rows, start, room[start])
            _measure(rows, start, stop)

        team.split(n, CONVERSION_COST * room[-1] / max(n, 1), convert)
        return rows


@compiled
def _read_dense(X: Tile, centre: Vector, scale: Vector, rows: Rows, first: int, end: int) -> None:
    values, features, width = rows.values, rows.features, rows.width
    for i in range(len(X)):
        rows.starts[first + i] = end
        if rows.sparse:
            for k in range(width):  # branchless: a zero is overwritten by the next entry
                difference = X[i, k] - centre[k]
                values[np.uintp(end)], features[np.uintp(end)] = difference * scale[k], k
                end += difference != 0
        else:
            row = values[end : end + width]
            for k in range(width):
                row[k] = (X[i, k] - centre[k]) * scale[k]
            end += width
        rows.stops[first + i] = end


@compiled
def _read_sparse(
    data: Vector,
    columns: Indices,
    ends: Indices,
    always: Indices,
    centre: Vector,
    scale: Vector,
    rows: Rows,
    first: int,
    end: int,
) -> None:
    """Merge each row's entries with the columns `always`, where even a zero needs an entry."""
    values, features, width = rows.values, rows.features, rows.width
    for i in range(len(ends) - 1):
        rows.starts[first + i] = end
        entry, other = ends[i], 0
        while entry < ends[i + 1] or other < len(always):
            stored = columns[entry] if entry < ends[i + 1] else width
            needed = always[other] if other < len(always) else width
            k = min(stored, needed)
            difference = (data[entry] if stored == k else 0.0) - centre[k]
            entry += stored == k
            other += needed == k
            values[end] = difference * scale[k]
            if rows.sparse:
                features[end] = k
            end += difference != 0 or not rows.sparse
        rows.stops[first + i] = end


@compiled
def _measure(rows: Rows, start: int, stop: int) -> None:
    """Square norms, summed just as the tile loops sum, so that equal rows are at distance 0."""
    for i in range(start, stop):
        total = rows.norms.dtype.type(0)
        for value in rows.values[rows.starts[i] : rows.stops[i]]:
            total += value * value
        rows.norms[i] = total
