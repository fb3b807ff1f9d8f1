"""Newton's equations, (diag(1, ..., 1, 0) + Σ bendᵢ zᵢzᵢᵀ) step = gradient.

zᵢ is row i with a 1 for its group's bias, and only the free rows have any bend. The matrix is
factorised in the space of the features or of the free rows, whichever is smaller. If both are
large, conjugate gradients take over.
"""

import copy
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, cg

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Indices, Matrix, Vector

NARROW, LARGEST = 400, 2500
"""Up to NARROW features the first form is always used, and no matrix has more than LARGEST rows."""

BIAS_BEND = 1e-9
"""Stands in for the biases' zero, relative to a row's bend, so that every system has a solution."""

LOPSIDED = 1e10
"""Bend times square norm, beyond which the rows' form loses the small columns to rounding."""

Solver = Callable[[Vector], Vector]


def system_cost(table: Table) -> float:
    """Roughly the cycles that one system takes."""
    size = min(len(table), table.width, LARGEST)
    return size**3 / 50 + len(table) * table.cost * min(table.entries / 100, 20)


def cholesky(matrix: Matrix) -> Solver:
    """Solves with a lower triangle that is positive definite but for rounding."""
    for jitter in 10.0 ** np.arange(-15, 1, 2):
        padded = matrix.copy()
        padded.reshape(-1)[:: len(matrix) + 1] *= 1 + jitter
        factor, failed = lapack.dpotrf(padded.T, overwrite_a=True, clean=False)
        if not failed:
            return lambda values: lapack.dpotrs(factor, values)[0]
    return lambda values: values / np.abs(matrix.diagonal())


class System:
    """The equations for changing bends. The first form is updated by the rows that changed."""

    def __init__(self, table: Table, groups: Indices, count: int) -> None:
        self._table, self._groups, self._count = table, groups, count
        self._bend, self._matrix = np.zeros(len(table)), np.zeros((0, 0))

    def take(self, which: Indices) -> Self:
        """The same equations, for some rows that include all the free ones."""
        part = copy.copy(self)
        part._table, part._groups = self._table.take(which), self._groups[which]
        part._bend, part._matrix = self._bend[which], self._matrix.copy()
        return part

    def solver(self, bend: Vector) -> Solver:
        """A function from a gradient to the step."""
        width, free = self._table.width, (bend > 0).nonzero()[0]
        prior, table, bends = np.ones(width + self._count), self._table.take(free), bend[free]
        prior[width:] = BIAS_BEND * (bends.max() if len(free) else 1.0)
        if not len(free):
            return lambda gradient: gradient / prior
        if (
            width > NARROW
            and len(free) <= min(width, LARGEST)
            and (bends * table.norms).max() < LOPSIDED
        ):
            return self._by_rows(table, self._groups[free], bends, prior)
        if width > LARGEST:
            return self._iteratively(table, self._groups[free], bends, prior)
        changed = (bend != self._bend).nonzero()[0]
        if 2 * len(changed) >= len(free) or not self._matrix.size:
            self._matrix = np.zeros((len(prior), len(prior)))
            self._add(free, bends)
        else:
            self._add(changed, bend[changed] - self._bend[changed])
        self._bend = bend.copy()
        return cholesky(self._matrix + np.diag(prior))

    def _add(self, rows: Indices, bends: Vector) -> None:
        table, width = self._table.take(rows), self._table.width
        self._matrix[:width, :width] += table.squares(bends)
        for group in range(self._count):
            own = bends * (self._groups[rows] == group) if self._count > 1 else bends
            self._matrix[width + group, :width] += table.sum(own)
            self._matrix[width + group, width + group] += own.sum()

    def _by_rows(self, table: Table, groups: Indices, bends: Vector, prior: Vector) -> Solver:
        """Woodbury's identity."""
        X = table.matrix()
        K = X @ X.T
        K = K.toarray() if issparse(K) else K
        K.reshape(-1)[:: len(K) + 1] += 1 / bends
        prior[table.width :] = 1e-5 / K.diagonal().mean()  # less would drown K
        solve = cholesky(K + (groups[:, np.newaxis] == groups) / prior[-1])

        def solver(gradient: Vector) -> Vector:
            weights = solve(self._times(table, groups, gradient / prior))
            return (gradient - self._sum(table, groups, weights)) / prior

        return solver

    def _iteratively(self, table: Table, groups: Indices, bends: Vector, prior: Vector) -> Solver:
        def times(step: Vector) -> Vector:
            return prior * step + self._sum(table, groups, bends * self._times(table, groups, step))

        X, shape = table.matrix(), (len(prior), len(prior))
        squares = np.concatenate([bends @ (X * X), np.bincount(groups, bends, self._count)])
        scales = prior + 0.01 * squares  # the whole diagonal would scatter the eigenvalues at 1
        operators = (
            LinearOperator(shape, times, dtype=float),
            LinearOperator(shape, lambda v: v / scales, dtype=float),
        )
        return lambda gradient: cg(operators[0], gradient, rtol=1e-4, maxiter=500, M=operators[1])[
            0
        ]

    @staticmethod
    def _times(table: Table, groups: Indices, step: Vector) -> Vector:
        return table.times(step[: table.width]) + step[table.width :][groups]

    def _sum(self, table: Table, groups: Indices, factors: Vector) -> Vector:
        return np.concatenate([table.sum(factors), np.bincount(groups, factors, self._count)])
