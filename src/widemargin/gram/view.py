"""The part of a Gram matrix that one solve reads: square blocks, and products with weights."""

from collections.abc import Callable

import numpy as np

from widemargin.gram.cache import RowCache
from widemargin.gram.table import Table
from widemargin.gram.workspace import Workspace, pitch
from widemargin.kernels.linear import LinearPoints
from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Indices, Precision, Tile, Vector, nonzero_rows
from widemargin.runtime.team import Team
from widemargin.tiles.sweep import Weights

AUDIT_ROWS = 16
"""How many of the largest rows, and how many others, are recomputed to measure rounding."""


class GramView:
    """The Gram matrix on some `rows` of the data, which it numbers from 0.

    A problem with two variables a row lists all its rows twice. Their values are computed once.
    """

    def __init__(
        self,
        prepare: Callable[[Precision], Points],
        precision: Precision,
        rows: Indices,
        workspace: Workspace,
        team: Team,
        definite: bool,
    ) -> None:
        self.definite = definite
        self._prepare, self.rows, self._workspace, self.team = prepare, rows, workspace, team
        half = rows[: len(rows) // 2]
        self._distinct = half if np.array_equal(half, rows[len(half) :]) else rows
        self.block_limit = workspace.block_limit
        self.spare_values = workspace.share // 8
        """How many float64 values a solver may hold, if it takes no blocks and keeps no rows."""
        self._use(precision)

    def _use(self, precision: Precision) -> None:
        self._points = self._prepare(precision)
        self._cache = self._workspace.cache(self._points, self._distinct)
        self.precision = self._points.precision
        self.cost, self.least_round = self._points.cost, self._points.least_round

    @property
    def table(self) -> Table | None:
        """The rows themselves, if the kernel is the linear one."""
        points = self._points
        if not (isinstance(points, LinearPoints) and self.precision is np.float64):
            return None
        return Table.on(points.rows, self.team).take(self.rows)

    def refine(self) -> None:
        """Work in float64 from now on."""
        self._use(np.float64)

    def subset(self, members: Indices) -> "GramView":
        """The view on some of these rows. Negative members are padding, and are left out."""
        rows = self.rows[members[members >= 0]]
        if np.array_equal(rows, self.rows):
            return self
        return GramView(
            self._prepare, self.precision, rows, self._workspace, self.team, self.definite
        )

    def spare_block(self, size: int) -> Tile:
        """Room for one more block."""
        return np.zeros((size, pitch(size)), self.precision)

    def block(self, members: Indices) -> Tile:
        """K[members, members], padded with zeros to whole SIMD vectors. The next call reuses it."""
        size, points = len(members), self._points
        out = self._workspace.block.view(self.precision)[: size * pitch(size)].reshape(size, -1)
        out[:, size:] = 0
        rows, places = self.rows[members], np.arange(size)
        if self._cache:
            members = members % len(self._distinct)
            places = points.copy_kept(
                self._cache.values, self._cache.slots[members], members, out, self.team
            )
        if len(places):
            points.fill(rows[places], points, rows, out, places, self.team)
        return out

    def rectangle(self, rows: Indices, columns: Indices) -> Tile:
        """A new array of K[rows, columns]."""
        return self._points.block(self.rows[rows], self._points, self.rows[columns], self.team)

    def add_product(
        self, out: Vector, rows: Indices, columns: Indices, weights: Vector, *, keep: bool = True
    ) -> None:
        """out += K[rows, columns] @ weights, for a vector or a matrix of weights.

        Unless `keep` is false, the kernel values may be cached.
        """
        self._add(self._points, self._cache if keep else None, out, rows, columns, weights)

    def add_changes(self, out: Vector, rows: Indices, weights: Vector) -> None:
        """out += K[rows] @ weights, at a cost only for the weights that are not zero."""
        columns = nonzero_rows(weights)
        self.add_product(out, rows, columns, weights[columns])

    def multiply(self, out: Vector, weights: Vector) -> None:
        """out = K @ weights. Both may have padding."""
        n = len(self.rows)
        out[:] = 0
        self.add_changes(out[:n], np.arange(n), weights[:n])

    def rounding(self, rows: Indices, product: Vector, weights: Vector) -> float:
        """How far `product` is from K[rows] @ weights in float64, on a sample of the rows.

        The sample favours rows that are far from the centre, since they round worst.
        """
        sample = np.arange(0, len(rows), -(-len(rows) // AUDIT_ROWS))
        if len(rows) > AUDIT_ROWS:
            sizes = self._points.magnitudes[self.rows[rows]]
            sample = np.concatenate([sample, np.argpartition(sizes, -AUDIT_ROWS)[-AUDIT_ROWS:]])
        error, support = -product[sample], nonzero_rows(weights)
        self._add(self._prepare(np.float64), None, error, rows[sample], support, weights[support])
        return float(np.abs(error).max())

    @property
    def diagonal(self) -> Vector:
        """K[i, i] for each row."""
        return self._points.diagonal[self.rows]

    def _add(
        self,
        points: Points,
        cache: RowCache | None,
        out: Vector,
        rows: Indices,
        columns: Indices,
        weights: Vector,
    ) -> None:
        if not (len(rows) and len(columns)):
            return
        spread: Indices | slice = slice(None)
        if self._distinct is not self.rows:
            (rows, spread), (columns, places) = self._fold(rows), self._fold(columns)
            weights = np.bincount(places, weights).astype(float)
        table, team = Weights.of(weights), self.team
        # Summed from zero, a product is the same to the last bit wherever it is computed.
        sums = np.zeros((len(table.ends) - 1, len(rows)))
        if cache and (slots := cache.fetch(columns, len(rows), team)) is not None:
            points.add_kept(cache.values, slots, rows, table, sums, team)
        else:
            points.add_product(table, self.rows[columns], points, self.rows[rows], sums, team)
        out += sums.T[spread].reshape(out.shape)

    def _fold(self, members: Indices) -> tuple[Indices, Indices]:
        """The distinct rows of these members, and each member's place among them."""
        own, present = members % len(self._distinct), np.zeros(len(self._distinct), bool)
        present[own] = True
        return present.nonzero()[0], (present.cumsum() - 1)[own]
