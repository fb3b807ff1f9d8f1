"""The L1 penalty: minimise |w|₁ + Σ costᵢ · max(0, 1 - signᵢ f(xᵢ))².

Each step takes the loss's quadratic model on a working set of features, minimises it with the
penalty, and searches along the result. The intercept is the weight of one more, constant feature.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.blas import single_threaded
from widemargin.runtime.jit import compiled, dot
from widemargin.solvers.dual import Settings, Status
from widemargin.solvers.linear.point import LinearSolution
from widemargin.solvers.linear.systems import LARGEST, cholesky
from widemargin.solvers.optimality import EPSILON

FRESH = 100
"""The fewest new features in a working set. Beyond that, it may double at each step."""

SWEEPS = 200
"""Sweeps of coordinate descent on a model, before exact steps on its support take over."""

EASING = 3.0
"""The factor between the Cs on the way to the one that is wanted."""

PATIENCE = 10


@single_threaded()
def solve_sparse(
    table: Table,
    signs: Vector,
    costs: Vector,
    constant: float,
    settings: Settings,
    guess: Vector | None = None,
) -> LinearSolution:
    """The machine whose extra feature has the value `constant`. A `guess` ends with its weight."""
    X, centre = table.matrix(), np.append(table.centre, constant)
    X = (
        hstack([X, csr_array((len(table), 1))], format="csc")
        if issparse(X)
        else np.pad(X, ((0, 0), (0, 1)))
    )
    w = np.zeros(len(centre)) if guess is None else guess.copy()
    steps, idle, record, full_costs, ease = 0, 0, np.full(2, np.inf), costs, 1.0
    if guess is None and 4 * table.width > len(table):
        # Along a path of growing C, the support stays small enough for the model to have a minimum.
        ease = min(EASING / max(np.abs(table.sum(2 * costs * signs)).max(), 1), 1)
    while True:
        table.team.check()
        costs, slack = ease * full_costs, 1 - signs * (table.times(w[:-1]) + dot(w, centre))
        beta = 2 * costs * signs * np.maximum(slack, 0)
        gradient = -(np.append(table.sum(beta), 0) + beta.sum() * centre)
        excess = np.where(w == 0, np.abs(gradient) - 1, np.abs(gradient + np.sign(w)))
        if ease < 1 and (excess.max() < 0.5 or idle > 2):
            ease, idle, record = min(EASING * ease, 1), 0, np.full(2, np.inf)
            continue
        # A column's offset multiplies the rounding in Σβ. That much is charged, not scaled away.
        noise = (
            8
            * EPSILON
            * np.abs(centre)
            * dot(costs, 1.0 * (slack > 0))
            * (1 + dot(np.abs(w), np.abs(centre)))
        )
        primal, gap = _objectives(w, slack, full_costs, (np.abs(gradient) - noise).max() / ease)
        gap = max(gap, 0) + dot(np.abs(w), noise) / primal
        idle = 0 if gap < 0.9 * record[0] or primal < (1 - 1e-9) * record[1] else idle + 1
        record = np.minimum(record, [gap, primal])
        status = (
            Status.OPTIMAL
            if gap <= min(settings.tol, settings.polish)
            else settings.interruption(steps, gap)
        )
        if not status and idle > PATIENCE:
            status = Status.OPTIMAL if gap <= settings.tol else Status.PRECISION
        if status:
            return LinearSolution(
                w[:-1], -w[-1:] * constant, beta, signs * (1 - slack), gap, steps, status
            )

        wanted = int(np.count_nonzero((excess > 0) | (w != 0)))
        size = min(max(2 * int(np.count_nonzero(w)), FRESH), LARGEST, wanted)
        chosen = np.sort(np.argsort(-(excess + (w != 0) * (size < LARGEST) * excess.max()))[:size])
        H = _hessian(X[:, chosen], centre[chosen], 2 * costs * (slack > 0))
        step = np.zeros(len(w))
        step[chosen] = (
            _minimise_model(H, gradient[chosen], w[chosen], 0.01 * excess.max()) - w[chosen]
        )
        shifts, length = signs * (table.times(step[:-1]) + dot(step, centre)), 1.0
        now = _objectives(w, slack, costs, 1)[0] * (1 + 1e-15)
        while (
            length > 1e-9
            and _objectives(w + length * step, slack - length * shifts, costs, 1)[0] > now
        ):
            length /= 2
        w, steps = w + length * step, steps + 1


def _objectives(w: Vector, slack: Vector, costs: Vector, steepest: float) -> tuple[float, float]:
    """The primal, and its relative gap to the dual point that the slacks make, scaled to fit."""
    loose, scale = np.maximum(slack, 0), 1 / max(steepest, 1)
    loss = dot(costs * loose, loose)
    primal = np.abs(w).sum() + loss
    return primal, 1 - (2 * scale * dot(costs, loose) - scale**2 * loss) / primal


def _hessian(X: Any, centre: Vector, bends: Vector) -> Matrix:
    """Σ bendᵢ zᵢzᵢᵀ over the rows z = x + centre."""
    free = bends.nonzero()[0]
    X, bends = X[free], bends[free]
    H, sums = (X.T * bends) @ X, bends @ X
    H = H.toarray() if issparse(H) else H
    return np.ascontiguousarray(
        H + np.outer(sums + bends.sum() * centre, centre) + np.outer(centre, sums)
    )


def _minimise_model(H: Matrix, gradient: Vector, start: Vector, tol: float) -> Vector:
    """Minimise |w|₁ + gradientᵀ(w - start) + (w - start)ᵀH(w - start) / 2."""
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
