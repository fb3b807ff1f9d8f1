"""A whole Gram matrix in memory, for work that would otherwise compute it many times over."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from widemargin.kernels.base import Kernel
from widemargin.kernels.points import Points
from widemargin.kernels.profiled import ProfiledKernel, ProfiledPoints
from widemargin.runtime.arrays import Data, Indices, Matrix, Tile, Vector
from widemargin.runtime.lanes import WIDE_BYTES
from widemargin.runtime.team import Team
from widemargin.tiles.profile import Primitive
from widemargin.tiles.sweep import Weights, add_stored_product, copy_stored, reprofile


class StoredPoints(Points):
    """`source`, with its kernel values looked up in `matrix`. They meet only themselves."""

    cost, cacheable = 2.0, False

    def __init__(self, source: Points, matrix: Tile) -> None:
        self._source, self._matrix, self.precision = source, matrix, source.precision

    def alike(self, X: Data, team: Team) -> Self:
        raise TypeError("A stored matrix knows no other rows.")

    @property
    def diagonal(self) -> Vector:
        return self._source.diagonal

    @property
    def magnitudes(self) -> Vector:
        return self._source.magnitudes

    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Tile, slots: Indices, team: Team
    ) -> None:
        copy_stored(self._matrix, rows, columns, out, slots, team)

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        add_stored_product(self._matrix, rows, columns, weights, sums, team)


@dataclass(frozen=True)
class _SquareDistance(ProfiledKernel):
    primitive = Primitive.SQUARE_DISTANCE

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return t


@dataclass(frozen=True)
class _InnerProduct(_SquareDistance):
    primitive = Primitive.INNER_PRODUCT


class Store:
    """Room for the Gram matrices of one data set, one after another, within `budget` bytes.

    If there is room for two, the inner products or distances are computed once for all kernels.
    """

    def __init__(self, X: Data, budget: int) -> None:
        self._X, self._budget = X, budget
        self._matrix: Tile | None = None
        self._primitives: tuple[Primitive, Tile] | None = None

    @property
    def size(self) -> int:
        """The bytes that are held."""
        return 0 if self._matrix is None else self._matrix.nbytes * (1 + bool(self._primitives))

    def holding(self, kernel: Kernel, points: Points, team: Team) -> Points:
        """`points`, stored if they fit. The last call's points are spoilt."""
        n, size = self._X.shape[0], np.dtype(points.precision).itemsize
        shape, everyone = (n, -(-n * size // WIDE_BYTES) * WIDE_BYTES // size), np.arange(n)
        if (room := self._budget // (shape[0] * shape[1] * size)) < 1:
            return points
        if self._matrix is None or self._matrix.dtype != points.precision:
            self._matrix, self._primitives = np.zeros(shape, points.precision), None
        matrix = self._matrix
        if (
            room < 2
            or not (isinstance(kernel, ProfiledKernel) and isinstance(points, ProfiledPoints))
            or points.profile.fold
            or np.ndim(kernel.scale)
            or not 1e-9 < kernel.scale < 1e9
        ):
            points.fill(everyone, points, everyone, matrix, everyone, team)
            return StoredPoints(points, matrix)
        if not self._primitives or self._primitives[0] is not kernel.primitive:
            bare = _SquareDistance() if points.profile.of_distance else _InnerProduct()
            rows, values = bare.prepare(self._X, points.precision, team), np.zeros_like(matrix)
            rows.fill(everyone, rows, everyone, values, everyone, team)
            self._primitives = bare.primitive, values
        values, factor = self._primitives[1], float(kernel.scale) ** 2
        team.split(
            n,
            n,
            lambda a, b: reprofile(
                points.profile, values[a:b].ravel(), factor, matrix[a:b].ravel()
            ),
        )
        return StoredPoints(points, matrix)
