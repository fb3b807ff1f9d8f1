"""The linear kernel's Gram matrix in its factored form: the data themselves."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.tiles.linear import add_rows, add_sparse_squares, entries_of, times
from widemargin.tiles.rows import Frame, Rows, offsets

CHUNK_VALUES = 2**15
"""Dense values that are gathered for one matrix product: few enough to stay in the cache."""

PART_COST = 1e7
"""Cycles in one part of a sum over rows. Fewer would not repay a thread."""


@dataclass(frozen=True)
class Table:
    """Some rows of the data, less a `centre` that is zero unless an offset would cost digits."""

    rows: Rows
    members: Indices
    centre: Vector
    entries: float
    """The mean number of stored values in a row."""
    team: Team

    @classmethod
    def of(cls, X: Data, team: Team, *, centred: bool = True) -> Self:
        """All the rows of `X`."""
        frame = replace(Frame.for_weights(X), centre=offsets(X) * centred)
        rows = frame.rows(X, np.float64, team)
        if not np.isfinite(rows.norms.max() + np.einsum("i,i", frame.centre, frame.centre)):
            raise ValueError("The squares of X overflow float64. Scale the features.")
        return cls.on(rows, team, frame.centre)

    @classmethod
    def on(cls, rows: Rows, team: Team, centre: Vector | None = None) -> Self:
        """All of some rows that are converted already."""
        centre, entries = (
            np.zeros(rows.width) if centre is None else centre,
            (rows.stops - rows.starts).mean(),
        )
        return cls(rows, np.arange(len(rows.norms)), centre, entries, team)

    def __len__(self) -> int:
        return len(self.members)

    @property
    def width(self) -> int:
        """The number of features."""
        return self.rows.width

    @property
    def cost(self) -> float:
        """Roughly the cycles that one row takes in a product."""
        return 10 + self.entries * (2 if self.rows.sparse else 1)

    @property
    def norms(self) -> Vector:
        """Each row's square norm."""
        return self.rows.norms[self.members]

    def take(self, which: Indices) -> Self:
        """Some of these rows."""
        return replace(self, members=self.members[which])

    def times(self, w: Vector) -> Vector:
        """X @ w."""
        out, rows, members = np.empty(len(self)), self.rows, self.members
        self.team.split(
            len(out), self.cost / 2, lambda a, b: times(rows, members[a:b], w, out[a:b])
        )
        return out

    def sum(self, factors: Vector) -> Vector:
        """factors @ X, at a cost only for the factors that are not zero."""

        def add(members: Indices, factors: Vector, out: Vector) -> None:
            add_rows(self.rows, members, factors, out)

        return self._in_parts(add, factors, self.cost, (self.width,))

    def squares(self, factors: Vector) -> Matrix:
        """Xᵀ diag(factors) X. Only its lower triangle is sure to be filled."""
        width = self.width

        def add(members: Indices, factors: Vector, out: Matrix) -> None:
            if self.rows.sparse:
                add_sparse_squares(self.rows, members, factors, out)
                return
            step = max(CHUNK_VALUES // width, width)
            for start in range(0, len(members), step):
                chunk = self._dense[members[start : start + step]]
                out += (chunk * factors[start : start + step, np.newaxis]).T @ chunk

        cost = self.cost + self.entries**2 / (1 if self.rows.sparse else 12)
        return self._in_parts(add, factors, cost, (width, width))

    def _in_parts(
        self,
        add: Callable[[Indices, Vector, Any], None],
        factors: Vector,
        cost: float,
        shape: tuple[int, ...],
    ) -> Matrix:
        """A sum over the rows. Its parts follow from the data, so threads cannot change it."""
        step, total = int(max(PART_COST, 50 * math.prod(shape)) / cost) + 1, np.zeros(shape)
        if len(self) <= step:
            add(self.members, factors, total)
            return total

        def part(start: int) -> Any:
            out, span = np.zeros(shape), slice(start, start + step)
            add(self.members[span], factors[span], out)
            return out

        starts = range(0, len(self), step)
        for first in range(0, len(starts), self.team.size):
            for out in self.team.map(part, starts[first : first + self.team.size]):
                total += out
        return total

    def matrix(self) -> Any:
        """A copy of the rows, as an array or a CSR matrix."""
        rows = self.rows
        if not rows.sparse:
            return self._dense[self.members]
        places, ends = entries_of(rows, self.members)
        parts = rows.values[places], rows.features[places].astype(np.intp), ends
        return csr_array(parts, shape=(len(self), self.width))

    @property
    def _dense(self) -> Matrix:
        return self.rows.values[:-1].reshape(-1, self.width)
