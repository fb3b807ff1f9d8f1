"""Data rows as points in a kernel's feature space: all that can be asked is inner products."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Tile, Vector
from widemargin.runtime.team import ALIGNMENT, Team
from widemargin.tiles.sweep import Weights, add_stored, add_stored_product, copy_stored

TILE_VALUES = 2**18
"""Values in a temporary block. More means fewer calls; fewer stay in the processor's cache."""


class Points(ABC):
    """Rows that are prepared for one kernel, in one precision.

    Both arguments of the kernel must come from one `Kernel.prepare`, directly or through `alike`.
    """

    precision: Precision = np.float64
    cacheable = True
    """Whether `add_product` sums the values that `fill` gives, so that stored ones can stand in."""
    least_round = 0
    """The fewest new variables that make a solver's round worth its fixed costs."""
    room: int | None = None
    """Bytes for kept values, if they are kept elsewhere than in the host's memory."""
    cost: float
    """Roughly the cycles that one kernel value takes."""

    @abstractmethod
    def alike(self, X: Data, team: Team) -> Self:
        """Other rows, prepared so that they can meet these."""

    @property
    @abstractmethod
    def diagonal(self) -> Vector:
        """k(x, x) for each row."""

    @abstractmethod
    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Tile, slots: Indices, team: Team
    ) -> None:
        """out[slots, :len(columns)] = k(self[rows], other[columns]), for a C-ordered `out`."""

    @property
    def magnitudes(self) -> Vector:
        """For each row, the size of the numbers whose rounding enters its kernel values."""
        return np.abs(self.diagonal)

    def block(self, rows: Indices, other: Self, columns: Indices, team: Team) -> Tile:
        """k(self[rows], other[columns])."""
        out = np.empty((len(rows), len(columns)), self.precision)
        self.fill(rows, other, columns, out, np.arange(len(rows)), team)
        return out

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        """sums += weights @ k(self[rows], other[columns]), for a C-ordered `sums`."""

        def add(part: slice) -> None:
            tile = self.block(rows, other, columns[part], team)
            add_stored(
                tile, np.arange(len(rows)), np.arange(tile.shape[1]), weights, sums, part.start
            )

        team.map(add, _parts(len(columns), len(rows)))

    def reserve(self, count: int) -> Any:
        """Room, wherever these points are, for `count` values that `fill` is to keep."""
        return np.empty(count, self.precision)

    def add_kept(
        self,
        kept: Any,
        slots: Indices,
        columns: Indices,
        weights: Weights,
        sums: Matrix,
        team: Team,
    ) -> None:
        """sums += weights @ kept[slots][:, columns]."""
        add_stored_product(kept, slots, columns, weights, sums, team)

    def copy_kept(
        self, kept: Any, slots: Indices, columns: Indices, out: Tile, team: Team
    ) -> Indices:
        """out[r] = kept[slots[r], columns], unless the slot is -1. Return the rows left over."""
        held = (slots >= 0).nonzero()[0]
        copy_stored(kept, slots[held], columns, out, held, team)
        return (slots < 0).nonzero()[0]


def _parts(count: int, breadth: int) -> list[slice]:
    """Slices of `count` lines, each `breadth` values long, that make one tile each."""
    step = max(TILE_VALUES // max(breadth, 1) // ALIGNMENT, 1) * ALIGNMENT
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


class TiledPoints(Points):
    """Points whose values NumPy makes, one temporary tile at a time."""

    @abstractmethod
    def tile(self, rows: Indices, other: Self, columns: Indices, team: Team) -> Tile:
        """A new array of k(self[rows], other[columns]), which is never empty."""

    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Tile, slots: Indices, team: Team
    ) -> None:
        def fill_part(part: slice) -> None:
            out[slots, part] = self.tile(rows, other, columns[part], team)

        team.map(fill_part, _parts(len(columns), len(rows)) if len(rows) else [])

    def block(self, rows: Indices, other: Self, columns: Indices, team: Team) -> Tile:
        if 0 < len(rows) * len(columns) <= TILE_VALUES:
            return np.ascontiguousarray(self.tile(rows, other, columns, team))
        return super().block(rows, other, columns, team)


class WrappedPoints(Points):
    """Points that are `inner` ones under another description."""

    def __init__(self, inner: Points) -> None:
        self.inner, self.precision, self.cost = inner, inner.precision, inner.cost
        self.cacheable, self.least_round = (
            inner.cacheable and not inner.least_round,
            inner.least_round,
        )

    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Tile, slots: Indices, team: Team
    ) -> None:
        self.inner.fill(rows, other.inner, columns, out, slots, team)

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        self.inner.add_product(weights, rows, other.inner, columns, sums, team)
