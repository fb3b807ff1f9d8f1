"""Duals without boxes, which are linear systems: (K + diag(ridge))β + b = targets, with Σβ = 0.

All the problems of a stack have one ridge, so they share a factor, or each pass over the kernel.
"""

import time
from collections.abc import Callable

import numpy as np
from scipy import linalg

from widemargin.gram import GramView
from widemargin.gram.table import Table
from widemargin.runtime.arrays import Matrix, Vector
from widemargin.runtime.blas import single_threaded
from widemargin.runtime.team import Team
from widemargin.solvers.dual import Dual, Settings, Status
from widemargin.solvers.linear.systems import LARGEST, cholesky
from widemargin.solvers.stack import Solutions

MOST_LANDMARKS = 1000
"""The rank of the preconditioner. It costs that many kernel rows, and its square in arithmetic."""

BLOCK = 256

CUBES_A_SECOND = 2e10
"""A cautious rate for a direct solve, to tell whether it would end before a deadline."""

PATIENCE = 100
"""Conjugate-gradient steps without a smaller gap, after which rounding is taken to rule."""


def solve_least_squares(
    gram: GramView, duals: Dual, settings: Settings, guess: Matrix | None = None
) -> tuple[Solutions, Matrix | None]:
    """The solutions, and if the matrix fits in memory, each row's residual when it is left out."""
    gram.refine()
    targets, ridge = np.ascontiguousarray(-duals.linear.T), np.asarray(duals.ridge)[0]
    n, count = targets.shape
    weights: dict[int, Vector] = {}
    if (table := gram.table) is not None and table.width < min(n, LARGEST):
        (beta, residuals, w), steps = _by_features(table, targets, ridge), 1
        weights = dict(enumerate(w))
    elif n * n <= gram.spare_values and n**3 / CUBES_A_SECOND < max(
        settings.deadline - time.monotonic(), 0.05
    ):
        (beta, residuals), steps = _factorise(gram, targets, ridge), 1
    else:
        (beta, steps), residuals = _iterate(gram, targets, ridge, settings, guess), None
    product = np.zeros((n, count))
    if table is not None and weights:
        product = np.column_stack([table.times(w) for w in weights.values()])
    else:
        gram.add_product(product, np.arange(n), np.arange(n), beta, keep=False)
    intercepts, gaps, _ = _evidence(targets, ridge, beta, targets - product - ridge[:, None] * beta)
    short = settings.interruption(steps, 0.0) or Status.PRECISION
    status = [Status.OPTIMAL if gap <= settings.tol else short for gap in gaps]
    found = Solutions(
        beta.T,
        product.T,
        -intercepts[:, None],
        gaps,
        np.full(count, steps),
        status,
        np.float64,
        weights,
    )
    return found, residuals


def left_out_errors(gram: GramView, targets: Matrix, weights: Vector, Cs: Vector) -> Vector:
    """The weighted mean square leave-one-out residual at each C, from one eigendecomposition."""
    gram.refine()
    n, root = len(weights), np.sqrt(weights)
    if 3 * n * n > gram.spare_values:
        need = 24 * n * n / 2**20
        raise ValueError(
            f"Choosing C on {n} rows needs cache_size={need + 1:.0f}. Or give C as a number."
        )
    K = gram.rectangle(np.arange(n), np.arange(n))
    K *= root
    K *= root[:, None]
    spectrum, axes = linalg.eigh(K.T, overwrite_a=True, check_finite=False, driver="evd")
    sides, errors = axes.T @ (root[:, None] * np.column_stack([targets.T, np.ones(n)])), []
    for C in Cs:
        inverse = 1 / (spectrum + 1 / C)
        solved = root[:, None] * (axes @ (inverse[:, None] * sides))
        _, residuals = _left_out(solved, weights * np.einsum("ij,ij,j->i", axes, axes, inverse))
        errors.append(np.average((residuals**2).mean(axis=1), weights=weights))
    return np.array(errors)


def _evidence(
    targets: Matrix, ridge: Vector, beta: Matrix, misfit: Matrix
) -> tuple[Vector, Vector, float]:
    """The best intercepts, the relative gaps and the violation, from targets - (K + ridge)β."""
    intercepts = np.average(misfit, axis=0, weights=1 / ridge)
    left = misfit - intercepts
    gaps = (left * left / ridge[:, None]).sum(axis=0) / 2
    primals = np.abs((beta * (targets + misfit)).sum(axis=0) / 2) + gaps
    return intercepts, gaps / np.maximum(primals, np.finfo(float).tiny), np.ptp(left, axis=0).max()


def _centre(solved: Matrix, of_ones: Vector) -> Matrix:
    """From A⁻¹y and A⁻¹1 to the A⁻¹(y - b) that sums to zero."""
    return np.asarray(solved - np.outer(of_ones, solved.sum(axis=0) / of_ones.sum()))


@single_threaded()
def _by_features(table: Table, targets: Matrix, ridge: Vector) -> tuple[Matrix, Matrix, Matrix]:
    """β, the left-out residuals and the weights, by ridge regression on the rows themselves."""
    X, costs = table.matrix(), 1 / ridge
    mean, A = table.sum(costs) / costs.sum(), table.squares(costs)
    solve = cholesky(A - costs.sum() * np.outer(mean, mean) + np.eye(table.width))
    errors, weights = targets, np.zeros((table.width, targets.shape[1]))
    for _ in range(3):  # later turns mend the first one's rounding
        errors = errors - np.average(errors, axis=0, weights=costs)
        step = solve(X.T @ (errors * costs[:, None]) - weights)
        errors, weights = errors - (X @ step - mean @ step), weights + step
    inverse, leverage = solve(np.eye(table.width)), np.empty(len(costs))
    for start in range(0, len(costs), LARGEST):
        part = np.asarray(X[start : start + LARGEST] - mean)
        leverage[start : start + LARGEST] = np.einsum("ij,ij->i", part @ inverse, part)
    left_out = errors / (1 - costs * (leverage + 1 / costs.sum()))[:, None]
    return errors * costs[:, None], left_out, weights.T.copy()


def _invert_factor(A: Matrix, team: Team) -> bool:
    """Overwrite A = LLᵀ with L⁻¹, unless it is not definite. Small steps keep Ctrl-C answered."""
    for top in range(0, len(A), BLOCK):
        rows, earlier = slice(top, top + BLOCK), [slice(j, j + BLOCK) for j in range(0, top, BLOCK)]
        parts = team.map(lambda j: A[rows, : j.stop] @ A[j, : j.stop].T, earlier[::-1])  # noqa: B023
        L = np.hstack([A[rows, :0], *parts[::-1]])
        corner, failed = linalg.lapack.dpotrf(A[rows, rows] - L @ L.T, lower=True)
        if failed:
            return False
        corner, _ = linalg.lapack.dtrtri(corner, lower=True)
        L = -corner @ L
        parts = team.map(lambda j: L[:, j.start :] @ A[j.start : top, j], earlier)  # noqa: B023
        A[rows] = 0
        A[rows, : rows.stop] = np.hstack([*parts, corner])
    return True


@single_threaded()
def _factorise(gram: GramView, targets: Matrix, ridge: Vector) -> tuple[Matrix, Matrix]:
    """β, and the left-out residuals βᵢ / (M⁻¹)ᵢᵢ, where M is the system with its constraint."""
    everyone, sides = np.arange(len(ridge)), np.column_stack([targets, np.ones(len(ridge))])

    def matrix() -> Matrix:
        A = gram.rectangle(everyone, everyone)
        A[everyone, everyone] += ridge
        return A

    W = matrix()
    if _invert_factor(W, gram.team):
        solved, diagonal = W.T @ (W @ sides), np.einsum("ij,ij->j", W, W)
    else:  # an indefinite kernel
        del W
        lu, pivots, _ = linalg.lapack.dgetrf(matrix().T, overwrite_a=True)
        solved = linalg.lu_solve((lu, pivots), sides, check_finite=False)
        diagonal = linalg.lapack.dgetri(lu, pivots, 64 * len(ridge), overwrite_lu=True)[
            0
        ].diagonal()
    if not np.isfinite(solved).all():
        raise ValueError("The least-squares system is singular in float64. Lower C.")
    return _left_out(solved, diagonal)


def _left_out(solved: Matrix, diagonal: Vector) -> tuple[Matrix, Matrix]:
    """The same from A⁻¹[targets, 1] and the diagonal of A⁻¹, where A is K + diag(ridge)."""
    of_ones = solved[:, -1]
    beta = _centre(solved[:, :-1], of_ones)
    with np.errstate(divide="ignore", invalid="ignore"):  # a lone row has nothing to be left out of
        return beta, beta / (diagonal - of_ones**2 / of_ones.sum())[:, None]


@single_threaded()
def _iterate(
    gram: GramView, targets: Matrix, ridge: Vector, settings: Settings, guess: Matrix | None
) -> tuple[Matrix, int]:
    """Conjugate gradients within Σβ = 0, for all the columns at once."""
    everyone, precondition = np.arange(len(ridge)), _nystrom(gram, ridge)
    of_ones = precondition(np.ones((len(ridge), 1)))[:, 0]
    beta, direction, misfit = np.zeros(targets.shape), np.zeros(targets.shape), targets.copy()
    if guess is not None:
        beta = np.ascontiguousarray(guess.T - guess.mean(axis=1))
        misfit -= ridge[:, None] * beta
        gram.add_product(misfit, everyone, everyone, -beta, keep=False)
    energy, steps, best = np.ones(targets.shape[1]), 0, (np.inf, 0)
    while steps < best[1] + PATIENCE:
        intercepts, gaps, violation = _evidence(targets, ridge, beta, misfit)
        if max(gaps.max(), violation) <= settings.tol or (
            steps and settings.interruption(steps, violation)
        ):
            break
        best = min(best, (gaps.max(), steps))
        left = misfit - intercepts
        downhill = _centre(precondition(left), of_ones)
        energy, previous = (left * downhill).sum(axis=0), energy
        direction = downhill + _ratio(energy, previous) * direction
        response = ridge[:, None] * direction
        gram.add_product(response, everyone, everyone, direction, keep=False)
        length = _ratio(energy, (direction * response).sum(axis=0))
        beta, misfit, steps = beta + length * direction, misfit - length * response, steps + 1
    return beta, steps


def _ratio(above: Vector, below: Vector) -> Vector:
    return np.divide(above, below, out=np.zeros(len(above)), where=below != 0)


def _nystrom(gram: GramView, ridge: Vector) -> Callable[[Matrix], Matrix]:
    """The inverse of a diagonal plus a low-rank approximation of K, by Woodbury's identity."""
    n = len(ridge)
    rank = max(min(gram.spare_values // (3 * n), MOST_LANDMARKS, n // 4), 1)
    landmarks = np.random.default_rng(0).choice(n, rank, replace=False)
    rows = gram.rectangle(landmarks, np.arange(n))
    spectrum, axes = np.linalg.eigh(rows[:, landmarks])
    kept = spectrum > 1e-10 * abs(spectrum[-1])
    features = (axes[:, kept] / np.sqrt(spectrum[kept])).T @ rows
    del rows
    rest = np.maximum(gram.diagonal - np.einsum("ij,ij->j", features, features), 0)
    root = np.sqrt(ridge + rest)[:, None]
    features /= root.T
    core = np.linalg.inv(features @ features.T + np.eye(len(features)))

    def precondition(values: Matrix) -> Matrix:
        values = values / root
        return np.asarray((values - features.T @ (core @ (features @ values))) / root)

    return precondition
