"""Kernels whose values come from the user: a function, or a finished matrix."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from widemargin.kernels.base import Kernel
from widemargin.kernels.points import TILE_VALUES, Points
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Tile, Vector
from widemargin.runtime.team import Team
from widemargin.tiles.sweep import Weights, add_stored_product

DIAGONAL_BLOCK = 64
"""Rows in each square block that is computed for its diagonal: more waste, or more calls."""


def _dense(values: Any) -> Matrix:
    return np.asarray(values.toarray() if issparse(values) else values, float)


@dataclasses.dataclass(frozen=True)
class Function(Kernel):
    """`function(A, B)`, called on blocks of rows, and from one thread at a time."""

    function: Callable[[Any, Any], Any]

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        return _FunctionPoints(self.function, X)

    @property
    def definite(self) -> None:
        return None

    @property
    def reentrant(self) -> bool:
        return False


class _FunctionPoints(Points):
    cost = 100.0

    def __init__(self, function: Callable[[Any, Any], Any], X: Data) -> None:
        self._function, self._X = function, X

    def alike(self, X: Data, team: Team) -> Self:
        return type(self)(self._function, X)

    @functools.cached_property
    def diagonal(self) -> Vector:
        everything = np.arange(self._X.shape[0])
        parts = np.split(everything, everything[DIAGONAL_BLOCK::DIAGONAL_BLOCK])
        return np.concatenate([self._call(part, self, part).diagonal() for part in parts])

    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Tile, slots: Indices, team: Team
    ) -> None:
        step = max(TILE_VALUES // max(len(rows), 1), 1)
        for start in range(0, len(columns) if len(rows) else 0, step):
            part = columns[start : start + step]
            out[slots, start : start + len(part)] = other._call(part, self, rows).T

    def _call(self, rows: Indices, other: Self, columns: Indices) -> Matrix:
        values = _dense(self._function(self._take(rows), other._take(columns)))
        if values.shape != (shape := (len(rows), len(columns))):
            raise ValueError(f"The kernel function must return shape {shape}, not {values.shape}.")
        if not np.isfinite(values).all():
            raise ValueError("The kernel function returned NaN or infinity.")
        return values

    def _take(self, rows: Indices) -> Data:
        part = self._X[rows]
        return part.astype(float, copy=False) if part.dtype.kind in "biuf" else part


@dataclasses.dataclass(frozen=True)
class Precomputed(Kernel):
    """The data are the Gram matrix already: entry (i, j) is k between rows i and j."""

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        return _MatrixPoints(X)

    def restrict(self, X: Data, rows: Indices) -> Data:
        return X[np.ix_(rows, rows)]

    @property
    def definite(self) -> None:
        return None


class _MatrixPoints(Points):
    cost = 2.0

    def __init__(self, matrix: Data) -> None:
        self._matrix = matrix

    def alike(self, X: Data, team: Team) -> Self:
        return type(self)(X)

    @functools.cached_property
    def diagonal(self) -> Vector:
        return _dense(self._matrix.diagonal())

    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Tile, slots: Indices, team: Team
    ) -> None:
        out[slots, : len(columns)] = _dense(self._matrix[np.ix_(rows, columns)])

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        K = self._matrix
        if issparse(K) or K.dtype != float or not K.flags.c_contiguous:
            super().add_product(weights, rows, other, columns, sums, team)
        else:
            add_stored_product(K, rows, columns, weights, sums, team)
