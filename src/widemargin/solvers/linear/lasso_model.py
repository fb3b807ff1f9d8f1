"""A quadratic model with the L1 penalty, minimised on a working set of features.

    minimise  |w|₁ + gradientᵀ(w - start) + (w - start)ᵀH(w - start) / 2,  H = Σ bendᵢ zᵢzᵢᵀ

Coordinate descent runs on sparse columns themselves while that is cheaper than making H. On H it
is followed, if it crawls, by exact steps on the support.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import hstack, issparse

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.jit import compiled, inlined, shuffle
from widemargin.runtime.lanes import item
from widemargin.solvers.linear.coordinate import GREATEST_WORK
from widemargin.solvers.linear.systems import LARGEST, cholesky

FRESH = 100
"""The fewest new features in a working set. Beyond that, it may double at each step."""

INNER = 0.03
"""The share of the violation that a step leaves."""

SWEEPS = 200
"""Sweeps of coordinate descent on H, before exact steps take over."""

MATRIX_COST, ENTRY_COST = 60, 5
"""Cycles to make and use an entry of H, and for a sweep to pass an entry of a column."""


class Model:
    """The rows z of a table, with its centre put back and a last feature that is `constant`."""

    def __init__(self, table: Table, constant: float) -> None:
        X, last = table.matrix(), np.full((len(table), 1), constant)
        self._X = hstack([X, last], format="csc") if issparse(X) else np.hstack([X, last])
        self._centre, self._entries = np.append(table.centre, 0), table.entries
        self._by_columns = issparse(X) and not table.centre.any()

    def step(self, w: Vector, gradient: Vector, excess: Vector, bends: Vector) -> Vector:
        """The change in `w`, where `excess` is each weight's violation."""
        chosen, step, tol = self._choose(w, excess), np.zeros(len(w)), INNER * excess.max()
        X = self._X if len(chosen) == len(w) else self._X[:, chosen]
        start, new, slope = w[chosen], w[chosen], gradient[chosen]
        if not (self._by_columns and self._descend(X, bends, slope, new, tol)):
            new = _minimise(_hessian(X, self._centre[chosen], bends), slope, start, tol)
        step[chosen] = new - start
        return step

    def _choose(self, w: Vector, excess: Vector) -> Indices:
        """The support and the worst violators. If H cannot hold them, the worst of both."""
        support = w != 0
        wanted: Indices = (support | (excess > 0)).nonzero()[0]
        size, rank = max(2 * int(support.sum()), FRESH), excess
        if size < LARGEST or self._by_columns:
            rank = np.where(support, np.inf, excess)
        else:
            size = LARGEST
        return wanted if len(wanted) <= size else np.sort(np.argsort(-rank)[:size])

    def _descend(self, X: Any, bends: Vector, slope: Vector, w: Vector, tol: float) -> bool:
        """Improve `w` in place, and return whether that will do."""
        work = min(MATRIX_COST * len(w) ** 2 + X.nnz * self._entries, GREATEST_WORK)
        columns = X.indptr.astype(np.intp), X.indices.astype(np.uint32), X.data
        sweeps = int(work / (ENTRY_COST * X.nnz + len(w))) + 1
        return _sweep_columns(*columns, bends, slope, w, tol, sweeps) or len(w) > LARGEST


def _hessian(X: Any, centre: Vector, bends: Vector) -> Matrix:
    """Σ bendᵢ zᵢzᵢᵀ over the rows z = x + centre."""
    free = bends.nonzero()[0]
    X, bends = X[free], bends[free]
    H = (X.T * bends) @ X
    H = H.toarray() if issparse(H) else H
    if centre.any():
        sums = bends @ X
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


@inlined
def _change(weight: float, slope: float, bend: float, tol: float) -> tuple[float, float]:
    """The best change in one weight, unless it is too slight to pay, and the violation."""
    bend = max(bend, 1e-100)
    pull = bend * weight - slope
    change = math.copysign(max(abs(pull) - 1, 0), pull) / bend - weight
    violation = abs(change) * bend
    return (change if violation > tol / 8 or change == -weight else 0.0), violation


@compiled
def _sweep(H: Matrix, slope: Vector, w: Vector, tol: float, sweeps: int) -> bool:
    for _ in range(sweeps):
        worst = 0.0
        for j in range(len(w)):
            change, violation = _change(w[j], slope[j], H[j, j], tol)
            worst, w[j] = max(worst, violation), w[j] + change
            for k in range(len(w) if change else 0):
                slope[k] += change * H[j, k]
        if worst <= tol:
            return True
    return False


@compiled
def _sweep_columns(
    ends: Indices,
    rows: Any,
    values: Vector,
    bends: Vector,
    gradient: Vector,
    w: Vector,
    tol: float,
    sweeps: int,
) -> bool:
    """As `_sweep`, keeping each row's bend times the change in its output."""
    response, diagonal, order, dice = np.zeros(len(bends)), np.zeros(len(w)), np.arange(len(w)), 1
    for j in range(len(w)):
        for entry in range(ends[j], ends[j + 1]):
            diagonal[j] += item(bends, item(rows, entry)) * item(values, entry) ** 2
    for _ in range(sweeps):
        worst, dice = 0.0, shuffle(order, dice)
        for j in order:
            slope = gradient[j]
            for entry in range(ends[j], ends[j + 1]):
                slope += item(values, entry) * item(response, item(rows, entry))
            change, violation = _change(w[j], slope, diagonal[j], tol)
            worst, w[j] = max(worst, violation), w[j] + change
            for entry in range(ends[j], ends[j + 1] if change else 0):
                i = item(rows, entry)
                response[i] += change * item(values, entry) * item(bends, i)
        if worst <= tol:
            return True
    return False
