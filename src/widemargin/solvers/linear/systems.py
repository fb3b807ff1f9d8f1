"""Newton's equations, (diag(1, ..., 1, 0) + Σ bendᵢ zᵢzᵢᵀ) step = gradient.

zᵢ is row i with a 1 for its group's bias, and only the free rows have any bend. The matrix is
factorised in the space of the features or of the free rows, whichever is smaller. If both are
large, conjugate gradients take over. For a smooth loss they also have the first try.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any, Self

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

LEAST_ITERATIONS, MOST_ITERATIONS = 10, 500
ITERATION_OVERHEAD = 1e5
"""Cycles that Python takes over a step of conjugate gradients."""

ROUGH, FINE = 0.1, 1e-4
"""What conjugate gradients leave of the gradient, in a first try and as the last resort."""

Solver = Callable[[Vector], Vector]


def system_cost(table: Table) -> float:
    """Roughly the cycles that one factorised system takes."""
    size = min(len(table), table.width, LARGEST)
    return size**3 / 50 + len(table) * table.cost * min(table.entries / 100, 20)


def cholesky(matrix: Matrix) -> Solver:
    """Solves with a lower triangle that is positive definite but for rounding."""
    for jitter in (10.0**power for power in range(-15, 1, 2)):
        padded = matrix.copy()
        padded.reshape(-1)[:: len(matrix) + 1] *= 1 + jitter
        factor, failed = lapack.dpotrf(padded.T, overwrite_a=True, clean=False)
        if not failed:
            return lambda values: lapack.dpotrs(factor, values)[0]
    return lambda values: values / np.abs(matrix.diagonal())


class System:
    """The equations for changing bends. The first form is updated by the rows that changed."""

    def __init__(self, table: Table, groups: Indices, count: int, *, smooth: bool) -> None:
        self._table, self._groups, self._count = table, groups, count
        iterations = int(system_cost(table) / (len(table) * table.cost + ITERATION_OVERHEAD))
        worth_trying = smooth and len(table) > table.width and not table.centre.any()
        self._trial = min(iterations, MOST_ITERATIONS) * (
            worth_trying and iterations >= LEAST_ITERATIONS
        )
        self._bend, self._matrix = np.zeros(len(table)), np.zeros((0, 0))

    def take(self, which: Indices) -> Self:
        """The same equations, for some rows that include all the free ones."""
        part = copy.copy(self)
        part._table, part._groups = self._table.take(which), self._groups[which]
        part._bend, part._matrix = self._bend[which], self._matrix.copy()
        return part

    def attempt(self, bend: Vector, gradient: Vector, anchor: float | None) -> Vector | None:
        """A rough step, for as long as conjugate gradients find one sooner than a factor would."""
        if not self._trial:
            return None
        free, prior = (bend > 0).nonzero()[0], np.ones(len(gradient))
        prior[self._table.width :] = BIAS_BEND if anchor is None else 1 / max(anchor, 1e-30)
        iterate = self._iteratively(self._table.take(free), self._groups[free], bend[free], prior)
        step, failed = iterate(gradient, rtol=ROUGH, maxiter=self._trial)
        self._trial *= not failed
        return None if failed else np.asarray(step)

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
            iterate = self._iteratively(table, self._groups[free], bends, prior)
            return lambda gradient: iterate(gradient, rtol=FINE, maxiter=MOST_ITERATIONS)[0]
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
            scaled = gradient / prior
            weights = solve(table.times(scaled[: table.width]) + scaled[table.width :][groups])
            made = np.concatenate([table.sum(weights), np.bincount(groups, weights, self._count)])
            return (gradient - made) / prior

        return solver

    def _iteratively(self, table: Table, groups: Indices, bends: Vector, prior: Vector) -> Any:
        """SciPy's `cg`, given all but the gradient and its limits."""

        def times(step: Vector) -> Vector:
            return prior * step + table.squares_times(bends, groups, step)

        shape = len(prior), len(prior)
        squares = np.concatenate([table.diagonal(bends), np.bincount(groups, bends, self._count)])
        scales = prior + 0.01 * squares  # the whole diagonal would scatter the eigenvalues at 1
        precondition = LinearOperator(shape, lambda v: v / scales, dtype=float)
        return functools.partial(cg, LinearOperator(shape, times, dtype=float), M=precondition)
