"""Crammer and Singer's machine on explicit weights, by the methods of `coordinate` and `newton`.

A row's coefficients are its cost at its own class, less a point α of a simplex. The proximal step
makes α the projection of the row's scores, which is piecewise linear in the weights.
"""

import numpy as np
from scipy.sparse import issparse

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Data, Flags, Matrix, Vector
from widemargin.runtime.blas import single_threaded
from widemargin.runtime.jit import compiled, inlined, shuffle
from widemargin.runtime.team import Team
from widemargin.solvers.dual import Settings, Status
from widemargin.solvers.linear.coordinate import GREATEST_WORK
from widemargin.solvers.linear.driver import steps_for
from widemargin.solvers.linear.newton import HARDENING, INEXACTNESS, MOST_STEPS, PATIENCE
from widemargin.solvers.linear.systems import cholesky
from widemargin.tiles.linear import add_row, row_times
from widemargin.tiles.rows import Rows

MOST_WEIGHTS = 1500
"""Features times classes up to which Newton's matrix is worth factorising."""

MOST_PASSES = 500
CHUNK_VALUES = 2**20


@inlined
def _project_row(point: Vector, total: float, out: Vector) -> None:
    """The nearest point with no negative entry and the given total (Michelot's method)."""
    top = -np.inf  # relative to it, the total is not lost to rounding
    for value in point:
        top = max(top, value)
    level, count = -total, 0
    while True:
        above, mass = 0, 0.0
        for value in point:
            if value - top >= level:
                above, mass = above + 1, mass + (value - top)
        if above == count:
            break
        level, count = max((mass - total) / above, level), above
    for m in range(len(point)):
        out[m] = max(point[m] - top - level, 0.0)


@compiled
def _project(points: Matrix, totals: Vector, out: Matrix) -> None:
    for i in range(len(points)):
        _project_row(points[i], totals[i], out[i])


def _gap(X: Data, own: Flags, costs: Vector, W: Matrix, beta: Matrix) -> float:
    losses = np.asarray(X @ W) - own
    primal = (W**2).sum() / 2 + costs @ (losses.max(axis=1) - losses[own])
    return max(float(1 - (beta[own].sum() - ((X.T @ beta) ** 2).sum() / 2) / primal), 0.0)


@compiled
def _sweep(
    rows: Rows, own: Flags, costs: Vector, alpha: Matrix, W: Matrix, tol: float, limit: int
) -> int:
    """Coordinate descent with shrinking, where `W` has a row for each class. Count the visits."""
    n, classes = alpha.shape
    order, point, new = np.arange(n), np.empty(classes), np.empty(classes)
    playing, visits, dice, settled = n, 0, n, np.inf
    while visits < limit:
        dice, visits = shuffle(order[:playing], dice), visits + playing + 1
        worst, staying, complete = 0.0, 0, playing == n
        for place in range(playing):
            i = order[place]
            idle, low, high = -np.inf, np.inf, -np.inf
            for m in range(classes):
                point[m] = loss = row_times(rows, i, W[m]) - own[i, m]
                idle = idle if alpha[i, m] else max(idle, loss)
                low, high = (min(low, loss), max(high, loss)) if alpha[i, m] else (low, high)
            violation = max(idle - low, high - low) if high > low else idle - low
            if violation < -settled:
                continue
            order[place], order[staying] = order[staying], i
            worst, staying = max(worst, violation), staying + 1
            if violation > tol / 30:
                for m in range(classes):
                    point[m] = alpha[i, m] + point[m] / max(rows.norms[i], 1e-30)
                _project_row(point, costs[i], new)
                for m in range(classes):
                    if new[m] != alpha[i, m]:
                        add_row(rows, i, alpha[i, m] - new[m], W[m])
                    alpha[i, m] = new[m]
        if worst <= tol and complete:
            break
        playing, settled = (n, np.inf) if worst <= tol else (staying, worst)
    return visits


def descend_crammer_singer(
    X: Data, own: Flags, costs: Vector, settings: Settings, team: Team
) -> tuple[Matrix, float, int, Status | None]:
    """For wide data: β, the gap, the steps, and no status if another method should go on."""
    table, full = Table.of(X, team, centred=False), own * costs[:, None]
    alpha, W, passes, aim = full.copy(), np.zeros((own.shape[1], table.width)), 0.0, settings.tol
    while True:
        limit = min(
            GREATEST_WORK / (table.cost * len(W)), len(own) * 2.0 ** min(settings.max_steps, 64)
        )
        visits = _sweep(table.rows, own, costs, alpha, W, aim, int(limit))
        team.check()
        passes, gap = passes + visits / len(own) + 1, _gap(X, own, costs, W.T, full - alpha)
        steps, aim = steps_for(passes, settings), aim / 10 if visits < limit else aim
        status = settings.verdict(gap, steps)
        if status or passes > MOST_PASSES:
            return full - alpha, gap, steps, status


def _hessian(X: Data, active: Flags, gain: float, team: Team) -> Matrix:
    """I + gain · Σ Pᵢ ⊗ xᵢxᵢᵀ, where Pᵢ centres the row's active classes."""
    width, classes = X.shape[1], active.shape[1]
    H, free = np.zeros((classes * width, classes * width)), (active.sum(axis=1) > 1).nonzero()[0]
    blocks = np.einsum("mjmk->mjk", H.reshape(classes, width, classes, width))  # a view
    for start in range(0, len(free), step := CHUNK_VALUES // len(H) + 1):
        team.check()
        Z, on = X[free[start : start + step]], active[free[start : start + step]]
        Z = Z.toarray() if issparse(Z) else Z
        U = (on[:, :, None] * Z[:, None]).reshape(len(Z), -1)
        blocks += (U.T @ Z).reshape(blocks.shape)
        U /= np.sqrt(on.sum(axis=1, keepdims=True))
        H -= U.T @ U
    return np.eye(len(H)) + gain * H


@single_threaded()
def solve_crammer_singer(
    X: Data, own: Flags, costs: Vector, settings: Settings, team: Team, guess: Matrix | None = None
) -> tuple[Matrix, float, int, Status]:
    """The weights, with a column for each class, and the gap, the rounds and the status."""
    full = own * costs[:, None]
    W, centre = np.zeros((X.shape[1], own.shape[1])) if guess is None else guess, full
    softness = max(1 / costs.mean(), 1e-3) / (1 if guess is None else 5)
    least, tol = 1e-7 / costs.mean(), min(settings.tol, settings.polish)
    best, rounds, idle = (np.inf, W), 0, 0

    def respond(losses: Matrix) -> Matrix:
        alpha = np.empty(own.shape)
        _project(centre + losses / softness, costs, alpha)
        return alpha

    while True:
        losses = np.ascontiguousarray(X @ W) - own
        alpha, solved = respond(losses), False
        for turn in range(MOST_STEPS):
            gradient = W - X.T @ (full - alpha)
            step = (
                -cholesky(_hessian(X, alpha > 0, 1 / softness, team))(gradient.T.ravel())
                .reshape(W.T.shape)
                .T
            )
            slope, shifts = (gradient * step).sum(), np.ascontiguousarray(X @ step)
            exact = best[0] < 100 * tol
            if solved := -slope <= (
                0 if exact or not turn else INEXACTNESS * softness * ((alpha - centre) ** 2).sum()
            ):
                break
            length = 1.0
            for _ in range(40):  # the secant on the derivative, kept from stalling
                moved = respond(losses + length * shifts)
                ahead = slope + length * (step**2).sum() + ((moved - alpha) * shifts).sum()
                if ahead <= -0.3 * slope:
                    break
                length *= min(max(slope / (slope - ahead), 0.1), 0.7)
            solved = length == 1 and np.array_equal(moved > 0, alpha > 0)
            W, losses, alpha = W + length * step, losses + length * shifts, moved
            if solved or settings.interruption(0, best[0]):
                break
        rounds, gap = rounds + 1, _gap(X, own, costs, W, full - alpha)
        idle = 0 if gap < 0.9 * best[0] or softness > least else idle + 1
        best = min(best, (gap, W), key=lambda pair: pair[0])
        status = settings.verdict(gap, rounds, rigour=100)
        if not status and idle >= PATIENCE:
            status = settings.stalled(best[0])
        if status:
            return best[1], best[0], rounds, status
        if solved or (turn == MOST_STEPS - 1 and rounds % 3 == 0):
            centre, softness = alpha, max(softness / HARDENING, least)
