"""The linear kernel, whose products with weights need no kernel values at all."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from widemargin.kernels.base import Kernel
from widemargin.kernels.profiled import ProfiledKernel, ProfiledPoints
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.tiles.linear import add_rows, times
from widemargin.tiles.rows import Frame, offsets
from widemargin.tiles.sweep import Weights


class LinearPoints(ProfiledPoints):
    """Points that sum the weighted rows first, and meet the other rows only then."""

    cacheable = False

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        def add(machine: int) -> None:
            span = slice(*weights.ends[machine : machine + 2])
            w, out = np.zeros(self.rows.width), np.empty(len(columns))
            add_rows(self.rows, rows[weights.places[span]], weights.values[span], w)
            times(other.rows, columns, w, out)
            sums[machine] += out

        team.map(add, range(len(sums)), None if len(columns) * self.cost > 1e5 else 1)


@dataclass(frozen=True)
class Linear(ProfiledKernel):
    """⟨x, z⟩."""

    points = LinearPoints

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return t

    def _frame(self, X: Data) -> Frame:
        return Frame.for_weights(X)


@dataclass(frozen=True, eq=False)
class Shifted(Linear):
    """⟨x - centre, z - centre⟩. With a free intercept it is Linear, in more digits."""

    centre: Vector = field(repr=False)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def _frame(self, X: Data) -> Frame:
        return replace(super()._frame(X), centre=self.centre)


def recentred(kernel: Kernel, X: Data) -> Kernel:
    """The kernel about a nearer origin, if it is the linear one and `X` lies far from zero."""
    return Shifted(centre) if type(kernel) is Linear and (centre := offsets(X)).any() else kernel
