"""Kernels that are a formula of one number, which two rows make by a primitive."""

import dataclasses
import functools
from abc import abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar, Self

import numpy as np

from widemargin.kernels.base import Kernel
from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Tile, Vector
from widemargin.runtime.lanes import WIDE_BYTES
from widemargin.runtime.team import Team
from widemargin.tiles.profile import (
    Fold,
    Formula,
    Primitive,
    Profile,
    compile_fold,
    compile_formula,
)
from widemargin.tiles.rows import Frame, Rows
from widemargin.tiles.sweep import Weights, sweep

FORMULA_COST = 1.0
"""Cycles for one value of a typical formula."""

CANCELLING_NORM = 1e7
"""A square norm, in kernel widths, past which |x|² + |z|² - 2⟨x, z⟩ is too coarse in float64."""


def _add_square(total: Any, difference: Any, parameters: Any) -> Any:
    return total + difference * difference


DIFFERENCES = Fold(_add_square, start=0.0, cost=2)
"""The square distance, by a slower way in which nothing cancels."""

_NO_SLOTS, _NO_SUMS, _NO_WEIGHTS = np.arange(0), np.empty((0, 0)), Weights.of(np.empty(0))


@dataclasses.dataclass(frozen=True)
class Recipe:
    """All that it takes to make a kernel's values from rows, on any device."""

    frame: Frame
    primitive: Primitive | Fold
    formula: Formula
    parameters: tuple[float, ...]

    def diagonal(self, norms: Tile) -> Vector:
        """k(x, x) for rows with these square norms."""
        t = norms.astype(float)
        with np.errstate(over="ignore", invalid="ignore"):  # callers look for overflow
            if self.primitive is not Primitive.INNER_PRODUCT:
                t = t - t + (self.primitive.start if isinstance(self.primitive, Fold) else 0)
            return np.asarray(self.formula(t, np.array(self.parameters, norms.dtype)))


BUILDER: ContextVar[Callable[[Recipe, Data, Precision], Points] | None] = ContextVar(
    "builder", default=None
)
"""Set by a device while a kernel is prepared, so that it reaches the parts of composite kernels."""


class ProfiledPoints(Points):
    """Points whose primitive, formula and product with weights are fused in one compiled sweep."""

    def __init__(self, recipe: Recipe, profile: Profile, rows: Rows) -> None:
        self._recipe, self.profile, self.rows = recipe, profile, rows
        self.precision = rows.values.dtype.type
        self.cost = (recipe.frame.cost / WIDE_BYTES + FORMULA_COST / 4) * rows.values.itemsize

    @classmethod
    def of(cls, recipe: Recipe, X: Data, precision: Precision, team: Team) -> Self:
        """Convert the rows, and compile the recipe."""
        primitive, fold, dtype = recipe.primitive, 0, np.dtype(precision)
        if isinstance(primitive, Fold):
            frame = dataclasses.replace(
                recipe.frame, sparse=True, cost=4 * primitive.cost * X.shape[1]
            )
            recipe, fold = (
                dataclasses.replace(recipe, frame=frame),
                compile_fold(primitive, dtype).address,
            )
        rows, of_distance = (
            recipe.frame.rows(X, precision, team),
            primitive is Primitive.SQUARE_DISTANCE,
        )
        if of_distance and precision is np.float64 and rows.norms.max() > CANCELLING_NORM:
            return cls.of(dataclasses.replace(recipe, primitive=DIFFERENCES), X, precision, team)
        with np.errstate(over="ignore"):  # callers look for overflow
            parameters = np.array(recipe.parameters, precision)
        return cls(
            recipe,
            Profile(compile_formula(recipe.formula, dtype).address, parameters, of_distance, fold),
            rows,
        )

    def alike(self, X: Data, team: Team) -> Self:
        """Other rows in the same frame."""
        return type(self)(
            self._recipe, self.profile, self._recipe.frame.rows(X, self.precision, team)
        )

    @functools.cached_property
    def diagonal(self) -> Vector:
        return self._recipe.diagonal(self.rows.norms)

    @functools.cached_property
    def magnitudes(self) -> Vector:
        """A distance is a difference of square norms, so their rounding counts too."""
        return np.maximum(np.abs(self.diagonal), self.rows.norms)

    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Tile, slots: Indices, team: Team
    ) -> None:
        """Sweep, and keep the values."""
        self._sweep(rows, other, columns, team, (out, slots, _NO_WEIGHTS, _NO_SUMS))

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        """Sweep, and keep only the sums."""
        nowhere = np.empty((0, 0), self.precision)
        self._sweep(rows, other, columns, team, (nowhere, _NO_SLOTS, weights, sums))

    def _sweep(
        self,
        rows: Indices,
        other: Self,
        columns: Indices,
        team: Team,
        outputs: tuple[Tile, Indices, Weights, Matrix],
    ) -> None:
        inputs = self.profile, self.rows, rows, other.rows, columns
        team.split(len(columns), len(rows) * self.cost, lambda a, b: sweep(*inputs, a, b, *outputs))


@dataclasses.dataclass(frozen=True)
class ProfiledKernel(Kernel):
    """k(x, z) = formula(t), where t is the `primitive` of scale·x and scale·z.

    The formula is written once, with arithmetic and the functions of `runtime.elementary`. It is
    compiled for SIMD lanes, and also runs as it stands on arrays.
    """

    primitive: ClassVar[Primitive | Fold] = Primitive.INNER_PRODUCT
    points: ClassVar[type[ProfiledPoints]] = ProfiledPoints

    @staticmethod
    @abstractmethod
    def formula(t: Any, parameters: Any) -> Any:
        """The kernel's value. `parameters` is indexed like the property of that name."""

    @property
    def scale(self) -> float | Vector:
        """The factor on the rows, or one factor for each feature."""
        return 1.0

    @property
    def parameters(self) -> tuple[float, ...]:
        """The numbers that the formula reads."""
        return ()

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        """The rows of `X`, scaled so that their primitive is t."""
        return self._prepare(X, precision, team, self.parameters)

    def _frame(self, X: Data) -> Frame:
        scale = self.scale
        if np.ndim(scale) and np.size(scale) != X.shape[1]:
            name = type(self).__name__
            raise ValueError(
                f"{name} has {np.size(scale)} gammas, but X has {X.shape[1]} features."
            )
        return Frame.around(X, scale, centred=self.primitive is not Primitive.INNER_PRODUCT)

    def _prepare(
        self, X: Data, precision: Precision, team: Team, parameters: tuple[float, ...]
    ) -> Points:
        recipe = Recipe(self._frame(X), self.primitive, self.formula, tuple(map(float, parameters)))
        if build := BUILDER.get():
            return build(recipe, X, precision)
        return self.points.of(recipe, X, precision, team)
