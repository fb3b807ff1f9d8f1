"""The linear kernel's Gram matrix in its factored form: the data themselves."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.tiles.linear import (
    add_diagonal,
    add_rows,
    add_squares,
    add_squares_times,
    entries_of,
    times,
)
from widemargin.tiles.rows import Frame, Rows, offsets

CHUNK_VALUES = 2**15
"""Dense values that are gathered for one matrix product: few enough to stay in the cache."""

WORTH_BLAS = 3e4
"""Products of two entries, below which a matrix product does not repay its set-up."""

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
        return type(self)(self.rows, self.members[which], self.centre, self.entries, self.team)

    def times(self, w: Vector) -> Vector:
        """X @ w."""
        out, rows, members = np.empty(len(self)), self.rows, self.members
        self.team.split(
            len(out), self.cost / 2, lambda a, b: times(rows, members[a:b], w, out[a:b])
        )
        return out

    def sum(self, factors: Vector) -> Vector:
        """factors @ X, at a cost only for the factors that are not zero."""
        return self._in_parts(add_rows, self.cost, (self.width,), factors)

    def diagonal(self, factors: Vector) -> Vector:
        """The diagonal of `squares`."""
        return self._in_parts(add_diagonal, self.cost, (self.width,), factors)

    def squares_times(self, factors: Vector, groups: Indices, theta: Vector) -> Vector:
        """Zᵀ diag(factors) Z theta in one pass, where each row of Z ends with a 1 for its group."""
        add = functools.partial(add_squares_times, theta)
        return self._in_parts(add, 2 * self.cost, theta.shape, factors, groups)

    def squares(self, factors: Vector) -> Matrix:
        """Xᵀ diag(factors) X. Only its lower triangle is sure to be filled."""
        width, compiled = self.width, self.rows.sparse or len(self) * self.entries**2 < WORTH_BLAS
        cost = self.cost + self.entries**2 / (1 if compiled else 12)
        add = add_squares if compiled else _add_dense_squares
        return self._in_parts(add, cost, (width, width), factors)

    def _in_parts(
        self, add: Callable[..., None], cost: float, shape: tuple[int, ...], *columns: Any
    ) -> Matrix:
        """A sum over the rows. Its parts follow from the data, so threads cannot change it."""
        step, total = int(max(PART_COST, 50 * math.prod(shape)) / cost) + 1, np.zeros(shape)
        if len(self) <= step:
            add(self.rows, self.members, *columns, total)
            return total

        def part(start: int) -> Any:
            out, span = np.zeros(shape), slice(start, start + step)
            add(self.rows, self.members[span], *(column[span] for column in columns), out)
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
            return _dense(rows)[self.members]
        places, ends = entries_of(rows, self.members)
        parts = rows.values[places], rows.features[places].astype(np.intp), ends
        return csr_array(parts, shape=(len(self), self.width))


def _dense(rows: Rows) -> Matrix:
    return rows.values[:-1].reshape(-1, rows.width)


def _add_dense_squares(rows: Rows, members: Indices, factors: Vector, out: Matrix) -> None:
    step = max(CHUNK_VALUES // rows.width, rows.width)
    for start in range(0, len(members), step):
        chunk = _dense(rows)[members[start : start + step]]
        out += (chunk * factors[start : start + step, np.newaxis]).T @ chunk
