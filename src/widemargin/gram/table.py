"""The linear kernel's Gram matrix in its factored form: the data themselves."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.tiles.linear import add_rows, add_sparse_squares, entries_of, times
from widemargin.tiles.rows import Frame, Rows, offsets

CHUNK_VALUES = 2**17
"""Dense values that are gathered for one matrix product: few enough to stay in the cache."""

PART_COST = 2e7
"""Cycles in one part of a sum over rows. Parts follow from the data, so threads change nothing."""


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
    def of(cls, X: Data, team: Team) -> Self:
        """All the rows of `X`."""
        frame = replace(Frame.around(X, 1.0, centred=False), centre=offsets(X))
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
        """Factors @ X, at a cost only for the factors that are not zero."""
        step = int(max(PART_COST, 100 * self.width) / self.cost) + 1

        def part(start: int) -> Vector:
            out, span = np.zeros(self.width), slice(start, start + step)
            add_rows(self.rows, self.members[span], factors[span], out)
            return out

        return (
            part(0)
            if len(self) <= step
            else np.sum(self.team.map(part, range(0, len(self), step)), 0)
        )

    def add_squares(self, factors: Vector, out: Matrix) -> None:
        """Add Xᵀ diag(factors) X to the lower triangle of `out`, which may be larger."""
        width = self.width
        step = max(CHUNK_VALUES // width, width)
        step = int(10 * PART_COST / self.cost**2) + 1 if self.rows.sparse else step
        for start in range(0, len(self), step):
            self.team.check()
            span = slice(start, start + step)
            if self.rows.sparse:
                add_sparse_squares(self.rows, self.members[span], factors[span], out)
            else:
                chunk = self._dense[self.members[span]]
                out[:width, :width] += (chunk.T * factors[span]) @ chunk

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
