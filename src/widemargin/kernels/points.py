"""Data rows as points in a kernel's feature space: all that can be asked is inner products."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Tile, Vector
from widemargin.runtime.team import Team
from widemargin.tiles.sweep import Weights, add_stored

TILE_VALUES = 2**18
"""Values in a temporary block. More means fewer calls; fewer stay in the processor's cache."""


class Points(ABC):
    """Rows that are prepared for one kernel, in one precision.

    Both arguments of the kernel must come from one `Kernel.prepare`, directly or through `alike`.
    """

    precision: Precision = np.float64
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
        step, slots = max(TILE_VALUES // max(len(rows), 1), 64), np.arange(len(rows))
        for start in range(0, len(columns), step):
            tile = self.block(rows, other, columns[start : start + step], team)
            add_stored(tile, slots, np.arange(tile.shape[1]), weights, sums, start)
