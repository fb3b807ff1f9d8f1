"""Kernels that are a formula of one number, which two rows make by a primitive."""

import dataclasses
import functools
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from widemargin.kernels.base import Kernel
from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Tile, Vector
from widemargin.runtime.lanes import WIDE_BYTES
from widemargin.runtime.team import Team
from widemargin.tiles.profile import Fold, Primitive, Profile, compile_fold, compile_formula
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


class ProfiledPoints(Points):
    """Points whose primitive, formula and product with weights are fused in one compiled sweep."""

    def __init__(
        self, kernel: "ProfiledKernel", profile: Profile, frame: Frame, rows: Rows
    ) -> None:
        self._kernel, self.profile, self._frame, self.rows = kernel, profile, frame, rows
        self.precision = rows.values.dtype.type
        self.cost = (frame.cost / WIDE_BYTES + FORMULA_COST / 4) * rows.values.itemsize

    def alike(self, X: Data, team: Team) -> Self:
        """Other rows in the same frame."""
        rows = self._frame.rows(X, self.precision, team)
        return type(self)(self._kernel, self.profile, self._frame, rows)

    @functools.cached_property
    def diagonal(self) -> Vector:
        """The formula at each row's primitive with itself."""
        t, primitive = self.rows.norms.astype(float), self._kernel.primitive
        with np.errstate(over="ignore", invalid="ignore"):  # callers look for overflow
            if primitive is not Primitive.INNER_PRODUCT:
                t = t - t + (primitive.start if isinstance(primitive, Fold) else 0)
            return np.asarray(self._kernel.formula(t, self.profile.parameters))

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
        self,
        X: Data,
        precision: Precision,
        team: Team,
        parameters: tuple[float, ...],
        primitive: Primitive | Fold | None = None,
    ) -> Points:
        primitive, frame, fold = primitive or self.primitive, self._frame(X), 0
        if isinstance(primitive, Fold):
            frame = dataclasses.replace(frame, sparse=True, cost=4 * primitive.cost * X.shape[1])
            fold = compile_fold(primitive, np.dtype(precision)).address
        rows, of_distance = frame.rows(X, precision, team), primitive is Primitive.SQUARE_DISTANCE
        if of_distance and precision is np.float64 and rows.norms.max() > CANCELLING_NORM:
            return self._prepare(X, precision, team, parameters, DIFFERENCES)
        with np.errstate(over="ignore"):  # callers look for overflow
            numbers = np.array(parameters, precision)
        profile = Profile(
            compile_formula(self.formula, np.dtype(precision)).address, numbers, of_distance, fold
        )
        return self.points(self, profile, frame, rows)
