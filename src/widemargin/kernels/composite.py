"""Kernels made of other kernels."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from widemargin.kernels.base import KERNEL, Kernel
from widemargin.kernels.points import Points, TiledPoints
from widemargin.kernels.standard import Gaussian
from widemargin.runtime.arrays import Data, Indices, Precision, Tile, Vector
from widemargin.runtime.parameters import POSITIVE, ParameterError, check_parameters
from widemargin.runtime.team import Team
from widemargin.tiles.moments import column_moments
from widemargin.tiles.sweep import Weights

PASS_COST = 1.5
"""Cycles for a value in one more NumPy pass over a tile."""


@dataclass(frozen=True)
class _Pair(Kernel):
    left: Kernel
    right: Kernel

    combine: ClassVar[np.ufunc]

    def __post_init__(self) -> None:
        check_parameters(self, {"left": KERNEL, "right": KERNEL})
        if self.left.takes_text != self.right.takes_text:
            raise ParameterError(f"{self!r} mixes a kernel on strings with one on numbers.")

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        return _PairPoints(self.combine, *(part.prepare(X, precision, team) for part in self.parts))


@dataclass(frozen=True)
class Sum(_Pair):
    """left(x, z) + right(x, z), also written `left + right`."""

    combine = np.add


@dataclass(frozen=True)
class Product(_Pair):
    """left(x, z) · right(x, z), also written `left * right`."""

    combine = np.multiply


class _PairPoints(TiledPoints):
    def __init__(self, combine: np.ufunc, left: Points, right: Points) -> None:
        self._combine, self._left, self._right = combine, left, right
        self.precision = left.precision if left.precision is right.precision else np.float64
        self.cost = left.cost + right.cost + PASS_COST

    def alike(self, X: Data, team: Team) -> Self:
        return type(self)(self._combine, self._left.alike(X, team), self._right.alike(X, team))

    @functools.cached_property
    def diagonal(self) -> Vector:
        return self._both(self._left.diagonal, self._right.diagonal)

    @functools.cached_property
    def magnitudes(self) -> Vector:
        return self._both(self._left.magnitudes, self._right.magnitudes)

    def tile(self, rows: Indices, other: Self, columns: Indices, team: Team) -> Tile:
        left = self._left.block(rows, other._left, columns, team).astype(self.precision, copy=False)
        return self._both(left, self._right.block(rows, other._right, columns, team), left)

    def _both(self, left: Tile, right: Tile, out: Tile | None = None) -> Tile:
        with np.errstate(over="ignore", invalid="ignore"):  # callers look for overflow
            return np.asarray(self._combine(left, right, out))


Factors = Callable[[Data, Points, Team], Vector]
"""c(x) for some rows, which are also given as points of the inner kernel."""


class _RescaledPoints(TiledPoints):
    """Points of c(x) · c(z) · k(x, z)."""

    def __init__(self, inner: Points, factors_of: Factors, X: Data, team: Team) -> None:
        self._inner, self._factors_of = inner, factors_of
        self.precision, self.cost = inner.precision, inner.cost + 2 * PASS_COST
        self._factors = factors_of(X, inner, team)

    def alike(self, X: Data, team: Team) -> Self:
        return type(self)(self._inner.alike(X, team), self._factors_of, X, team)

    @functools.cached_property
    def diagonal(self) -> Vector:
        return self._rescale(self._inner.diagonal.copy(), self._factors, self._factors)

    @functools.cached_property
    def magnitudes(self) -> Vector:
        return self._rescale(self._inner.magnitudes.copy(), self._factors, self._factors)

    def tile(self, rows: Indices, other: Self, columns: Indices, team: Team) -> Tile:
        values = self._inner.block(rows, other._inner, columns, team)
        return self._rescale(values, self._factors[rows, np.newaxis], other._factors[columns])

    @staticmethod
    def _rescale(values: Tile, *factors: Tile) -> Tile:
        with np.errstate(over="ignore", invalid="ignore"):  # callers look for overflow
            for factor in factors:
                values *= factor.astype(values.dtype)
        return values


@dataclass(frozen=True)
class Scaled(Kernel):
    """factor · kernel(x, z), also written `factor * kernel`."""

    kernel: Kernel
    factor: float

    def __post_init__(self) -> None:
        check_parameters(self, {"kernel": KERNEL, "factor": POSITIVE})

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        def root(X: Data, *_: object) -> Vector:
            return np.full(X.shape[0], np.sqrt(self.factor))

        return _RescaledPoints(self.kernel.prepare(X, precision, team), root, X, team)


@dataclass(frozen=True)
class Normalized(Kernel):
    """kernel(x, z) / √(kernel(x, x) · kernel(z, z)), also written `kernel.normalized()`.

    A row with kernel(x, x) = 0 stays at the origin.
    """

    kernel: Kernel

    def __post_init__(self) -> None:
        check_parameters(self, {"kernel": KERNEL})

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        inner = self.kernel.prepare_up_to_scale(X, precision, team)
        return _RescaledPoints(inner, self._inverse_lengths, X, team)

    def caution(self, X: Data) -> None:
        return None

    def _inverse_lengths(self, _: Data, points: Points, __: Team) -> Vector:
        squares = points.diagonal
        if squares.min() < 0:
            raise ValueError(f"{self.kernel!r} cannot be normalised: k(x, x) is negative.")
        return np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares != 0)


@dataclass(frozen=True, eq=False)
class Conformal(Kernel):
    """Amari and Wu's c(x) · c(z) · kernel(x, z), which magnifies the space near a boundary.

    c(x) = Σ weightsᵢ · exp(-|x - centresᵢ|² / (2·tau²)). `from_classifier` makes one from a fit.
    """

    kernel: Kernel
    centres: Data = field(repr=False)
    weights: Vector = field(repr=False)
    tau: float = 1.0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Conformal) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[object, ...]:
        table = csr_array(self.centres)
        arrays = (
            table.data,
            table.indices.astype(np.intp),
            table.indptr.astype(np.intp),
            self.weights,
        )
        return self.kernel, self.tau, table.shape, *(array.tobytes() for array in arrays)

    def __post_init__(self) -> None:
        check_parameters(self, {"kernel": KERNEL, "tau": POSITIVE})
        object.__setattr__(self, "centres", Gaussian().check(self.centres).copy())
        object.__setattr__(self, "weights", np.array(self.weights, float))
        if self.weights.shape != self.centres.shape[:1] or not np.isfinite(self.weights).all():
            raise ParameterError("Conformal needs one finite weight for each centre.")

    @classmethod
    def from_classifier(cls, model: Any, tau: float | None = None) -> Self:
        """Centre on a fitted model's support vectors, weighted by their multipliers.

        `tau` defaults to the root mean square distance of the centres from their mean. The weights
        are scaled so that c² is about 1 at the centres, which lets C keep its meaning.
        """
        centres, multipliers = model.support_vectors_, abs(model.dual_coef_)
        if model.kernel_.takes_text or not centres.shape[0]:
            raise ValueError("Conformal needs a model whose support vectors are rows of numbers.")
        weights = (multipliers.toarray() if issparse(multipliers) else multipliers).sum(axis=0)
        if tau is None:
            _, variances = column_moments(centres, np.ones(len(weights)), Team(1))
            tau = float(np.sqrt(variances.sum())) or 1.0
        heights = cls(Gaussian(), centres, weights, tau)(
            centres[:: -(-len(weights) // 200)]
        ).diagonal()
        return cls(model.kernel_, centres, weights / np.sqrt(heights.mean()), tau)

    @property
    def learnt(self) -> bool:
        return True

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        if X.shape[1] != (width := self.centres.shape[1]):
            raise ValueError(f"X has {X.shape[1]} features, but Conformal's centres have {width}.")
        bumps = Gaussian(0.5 / self.tau**2).prepare(self.centres, np.float64, team)
        weights, centres = Weights.of(self.weights), np.arange(len(self.weights))

        def heights(X: Data, _: Points, team: Team) -> Vector:
            sums, rows = np.zeros((1, X.shape[0])), np.arange(X.shape[0])
            bumps.add_product(weights, centres, bumps.alike(X, team), rows, sums, team)
            return sums.ravel()

        return _RescaledPoints(self.kernel.prepare(X, precision, team), heights, X, team)
