"""Crammer and Singer's machine on explicit weights, by the method of `newton`.

A row's coefficients are its cost at its own class, less a point α of a simplex. The proximal step
makes α the projection of the row's scores, which is piecewise linear in the weights.
"""

import numpy as np
from scipy.sparse import issparse

from widemargin.runtime.arrays import Data, Flags, Matrix, Vector
from widemargin.runtime.blas import single_threaded
from widemargin.runtime.jit import compiled
from widemargin.runtime.team import Team
from widemargin.solvers.dual import Settings, Status
from widemargin.solvers.linear.newton import HARDENING, INEXACTNESS, MOST_STEPS, PATIENCE
from widemargin.solvers.linear.systems import cholesky

MOST_WEIGHTS = 1500
"""Features times classes up to which Newton's matrix is worth factorising."""

CHUNK_VALUES = 2**20


@compiled
def _project(points: Matrix, totals: Vector, out: Matrix) -> None:
    """Each row's nearest point with no negative entry and the given total (Michelot's method)."""
    for i in range(len(points)):
        top = points[i].max()  # relative to it, the total is not lost to rounding
        level, count = -totals[i], 0
        while True:
            above, total = 0, 0.0
            for value in points[i]:
                if value - top >= level:
                    above, total = above + 1, total + (value - top)
            if above == count:
                break
            level, count = max((total - totals[i]) / above, level), above
        for m in range(points.shape[1]):
            out[i, m] = max(points[i, m] - top - level, 0.0)


def _hessian(X: Data, active: Flags, gain: float, team: Team) -> Matrix:
    """I + gain · Σ Pᵢ ⊗ xᵢxᵢᵀ, where Pᵢ centres the row's active classes."""
    width, classes = X.shape[1], active.shape[1]
    H, free = np.zeros((classes * width, classes * width)), (active.sum(axis=1) > 1).nonzero()[0]
    for start in range(0, len(free), step := CHUNK_VALUES // len(H) + 1):
        team.check()
        Z, on = X[free[start : start + step]], active[free[start : start + step]]
        Z = Z.toarray() if issparse(Z) else Z
        U = ((on / np.sqrt(on.sum(axis=1, keepdims=True)))[:, :, None] * Z[:, None]).reshape(
            len(Z), -1
        )
        H -= U.T @ U
        for m in range(classes):
            own = slice(m * width, (m + 1) * width)
            H[own, own] += Z[on[:, m]].T @ Z[on[:, m]]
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
        rounds, losses = rounds + 1, np.asarray(X @ W) - own
        primal = (W**2).sum() / 2 + costs @ (losses.max(axis=1) - losses[own])
        gap = 1 - ((full - alpha)[own].sum() - ((X.T @ (full - alpha)) ** 2).sum() / 2) / primal
        idle = 0 if gap < 0.9 * best[0] or softness > least else idle + 1
        best = min(best, (max(gap, 0.0), W), key=lambda pair: pair[0])
        status = Status.OPTIMAL if gap <= tol / 100 else settings.interruption(rounds, gap)
        if not status and idle >= PATIENCE:
            status = Status.OPTIMAL if best[0] <= settings.tol else Status.PRECISION
        if status:
            return best[1], best[0], rounds, status
        if solved or (turn == MOST_STEPS - 1 and rounds % 3 == 0):
            centre, softness = alpha, max(softness / HARDENING, least)
