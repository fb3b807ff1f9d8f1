"""A quadratic model with the L1 penalty, minimised on a working set of features.

    minimise  |w|₁ + gradientᵀ(w - start) + (w - start)ᵀH(w - start) / 2,  H = Σ bendᵢ zᵢzᵢᵀ

Coordinate descent runs on sparse columns themselves while that is cheaper than making H. On H it
is followed, if it crawls, by exact steps on the support.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack, issparse

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.jit import compiled
from widemargin.solvers.dual import Dual
from widemargin.solvers.linear.coordinate import descend
from widemargin.solvers.linear.point import Point, Problem
from widemargin.solvers.linear.systems import LARGEST, cholesky

FRESH = 100
"""The fewest new features in a working set. Beyond that, it may double at each step."""

INNER = 0.03
"""The share of the violation that a step leaves."""

SWEEPS = 200
"""Sweeps of coordinate descent on H, before exact steps take over."""

MATRIX_COST = 60
"""Cycles to make and use an entry of H."""


class Model:
    """The rows z of a table, with its centre put back and a last feature that is `constant`."""

    def __init__(self, table: Table, constant: float) -> None:
        X, last = table.matrix(), np.full((len(table), 1), constant)
        self._X = hstack([X.tocsc(), csc_array(last)]) if issparse(X) else np.hstack([X, last])
        self._table, self._centre = table, np.append(table.centre, 0)
        self._by_columns = issparse(X) and not table.centre.any()

    def step(self, w: Vector, gradient: Vector, excess: Vector, bends: Vector) -> Vector:
        """The change in `w`, where `excess` is each weight's violation."""
        chosen, step, tol = self._choose(w, excess), np.zeros(len(w)), INNER * excess.max()
        X = self._X if len(chosen) == len(w) else self._X[:, chosen]
        start, slope, solved = w[chosen], gradient[chosen], False
        if self._by_columns:
            new, solved = self._descend(X, bends, slope, start, tol)
        if not solved and len(chosen) <= LARGEST:
            new = _minimise(_hessian(X, self._centre[chosen], bends), slope, start, tol)
        step[chosen] = new - start
        return step

    def _choose(self, w: Vector, excess: Vector) -> Indices:
        """The support and the worst violators. If H cannot hold them, the worst of both."""
        support = w != 0
        wanted: Indices = (support | (excess > 0)).nonzero()[0]
        size, rank = max(2 * int(support.sum()), FRESH), excess[wanted]
        if size < LARGEST or self._by_columns:
            rank[support[wanted]] = np.inf
        else:
            size = LARGEST
        return wanted if len(wanted) <= size else np.sort(wanted[rank.argpartition(-size)[-size:]])

    def _descend(
        self, X: Any, bends: Vector, slope: Vector, start: Vector, tol: float
    ) -> tuple[Vector, bool]:
        """The model is a dual with a tube and no box, whose rows are the columns times √bend."""
        scaled = csr_array((X.data * np.sqrt(bends)[X.indices], X.indices, X.indptr), X.T.shape)
        table, box = Table.of(scaled, self._table.team, centred=False), np.full(len(start), np.inf)
        work = MATRIX_COST * len(start) ** 2 + X.nnz * self._table.entries
        point, _, solved = descend(
            Problem(table, Dual(slope, -box, box, tube=1.0), anchor=0.0),
            Point(start, np.zeros(table.width + 1), 0.0),
            2 * tol,
            work / (3 * len(table) * table.cost),
        )
        return point.beta, solved


def _hessian(X: Any, centre: Vector, bends: Vector) -> Matrix:
    """Σ bendᵢ zᵢzᵢᵀ over the rows z = x + centre."""
    free = bends.nonzero()[0]
    X, bends = X[free], bends[free]
    if issparse(X):
        H = ((X.T * bends) @ X).toarray()
    else:
        X *= np.sqrt(bends)[:, np.newaxis]  # in place, to spare a copy
        H = X.T @ X
    if centre.any():
        sums = (bends if issparse(X) else np.sqrt(bends)) @ X
        H += np.outer(sums + bends.sum() * centre, centre) + np.outer(centre, sums)
    return np.ascontiguousarray(H)


def _minimise(H: Matrix, gradient: Vector, start: Vector, tol: float) -> Vector:
    w, slope = start.copy(), gradient.copy()
    if _sweep(H, slope, w, tol, SWEEPS):
        return w
    for _ in range(int(min(len(w), 1 + 3e9 / len(w) ** 3))):
        support: Indices = w.nonzero()[0]
        if not len(support):
            break
        step = -cholesky(H[np.ix_(support, support)])(slope[support] + np.sign(w[support]))
        reach = np.divide(
            -w[support], step, out=np.full(len(step), np.inf), where=w[support] * step < 0
        )
        length = min(reach.min(), 1.0)
        w[support] = np.where(reach <= length, 0, w[support] + length * step)
        slope = gradient + H @ (w - start)
        if length == 1:
            break
    return w


@compiled
def _sweep(H: Matrix, slope: Vector, w: Vector, tol: float, sweeps: int) -> bool:
    for _ in range(sweeps):
        worst = 0.0
        for j in range(len(w)):
            bend = max(H[j, j], 1e-100)
            pull = bend * w[j] - slope[j]
            change = math.copysign(max(abs(pull) - 1, 0), pull) / bend - w[j]
            worst = max(worst, abs(change) * bend)
            if abs(change) * bend > tol / 8 or change == -w[j] != 0:
                w[j] += change
                for k in range(len(w)):
                    slope[k] += change * H[j, k]
        if worst <= tol:
            return True
    return False
