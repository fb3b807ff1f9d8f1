"""Kernels whose values come from the user: a function, or a finished matrix."""

import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from widemargin.kernels.base import Kernel
from widemargin.kernels.points import Points, TiledPoints
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Tile, Vector
from widemargin.runtime.parameters import ParameterError
from widemargin.runtime.team import Team
from widemargin.tiles.sweep import Weights, add_stored_product

DIAGONAL_BLOCK = 64
"""Rows in each square block that is computed for its diagonal: more waste, or more calls."""

_ONE_AT_A_TIME = threading.RLock()


def holds_objects(X: Any) -> bool:
    """Whether these examples are something other than rows of numbers, such as strings."""
    if hasattr(X, "shape"):
        return len(X.shape) == 1 and np.asarray(X).dtype.kind in "OSUT"
    try:
        return np.asarray(X).dtype.kind not in "biuf"
    except ValueError:  # sequences of unequal lengths
        return True


def _dense(values: Any) -> Matrix:
    return np.asarray(values.toarray() if issparse(values) else values, float)


@dataclasses.dataclass(frozen=True)
class Function(Kernel):
    """`function(A, B)`, called on blocks of rows, and from one thread at a time."""

    function: Callable[[Any, Any], Any]

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        return _FunctionPoints(self.function, X)

    def check(self, X: Any) -> Data:
        """Rows of numbers as for any kernel, and other examples as an array of objects."""
        return np.fromiter(X, object) if holds_objects(X) else super().check(X)

    @property
    def definite(self) -> None:
        return None


class _FunctionPoints(TiledPoints):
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

    def tile(self, rows: Indices, other: Self, columns: Indices, team: Team) -> Tile:
        return other._call(columns, self, rows).T.copy()  # as in scikit-learn, new rows come first

    def _call(self, rows: Indices, other: Self, columns: Indices) -> Matrix:
        with _ONE_AT_A_TIME:  # a user's function need not be safe in threads
            values = _dense(self._function(self._take(rows), other._take(columns)))
        if values.shape != (shape := (len(rows), len(columns))):
            raise ValueError(f"The kernel function must return shape {shape}, not {values.shape}.")
        if not np.isfinite(values).all():
            raise ValueError("The kernel function returned NaN or infinity.")
        return values

    def _take(self, rows: Indices) -> Data:
        part = self._X[rows]
        return part.tolist() if part.dtype == object else part.astype(float, copy=False)


@dataclasses.dataclass(frozen=True)
class Precomputed(Kernel):
    """The data are the Gram matrix already: entry (i, j) is k between rows i and j."""

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        return _MatrixPoints(X)

    @property
    def definite(self) -> None:
        return None


class _MatrixPoints(TiledPoints):
    cost = 2.0

    def __init__(self, matrix: Data) -> None:
        self._matrix = matrix

    def alike(self, X: Data, team: Team) -> Self:
        return type(self)(X)

    @functools.cached_property
    def diagonal(self) -> Vector:
        return _dense(self._matrix.diagonal())

    def tile(self, rows: Indices, other: Self, columns: Indices, team: Team) -> Tile:
        return _dense(self._matrix[np.ix_(rows, columns)])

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


def as_kernel(kernel: Any) -> Kernel:
    """A kernel object as it is, or a function `k(A, B)` as one."""
    if not callable(kernel):
        raise ParameterError(
            f"Expected a kernel object such as Linear(), or a function, not {kernel!r}."
        )
    return kernel if isinstance(kernel, Kernel) else Function(kernel)
