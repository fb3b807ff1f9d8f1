"""Chapelle, Vapnik, Bousquet and Mukherjee's criteria for a Gaussian machine with squared slack.

That machine is a hard margin on K + I/(2C). Each criterion comes with its derivative in each entry
of that matrix, from which the chain rule gives those in log C and in each log gamma.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import issparse
from scipy.special import expit

from widemargin.gram import Gram, GramView
from widemargin.kernels import Gaussian
from widemargin.machines.formulations import hinge, squared
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.solvers import Settings, solve_stack
from widemargin.theory.capacity import smallest_ball
from widemargin.theory.estimates import bordered

TOLERANCE = 1e-7
"""A line search needs the criterion, and so the solves, to many digits."""

SMOOTHING, STEEPNESS = 0.1, 5.0
"""The η that makes a span continuous, and the slope of the sigmoid that counts errors."""


@dataclass
class Criterion:
    """A criterion, summed over two-class problems given as rows and signs, per unit weight."""

    name: str
    X: Data
    weights: Vector
    contests: list[tuple[Indices, Vector]]
    team: Team
    _last: dict[int, Matrix] = field(default_factory=dict)

    def __call__(self, logs: Vector) -> tuple[float, Vector]:
        """The value and the gradient, at log C followed by one log gamma, or one a feature."""
        C, gammas = np.exp(logs[0]), np.exp(logs[1:])
        gram = Gram(Gaussian(gammas if len(gammas) > 1 else float(gammas[0])), self.X, self.team)

        def one(k: int, view: GramView) -> Vector:
            rows, signs = self.contests[k]
            view.refine()
            dual = squared(hinge(signs, C * self.weights[rows]))
            guess = (self._last[k], None) if k in self._last else None
            self._last[k] = solve_stack(
                view, np.arange(len(rows))[None], dual, Settings(TOLERANCE), guess
            ).beta
            ridge, measure = (
                np.asarray(dual.ridge),
                _span if self.name == "span" else _radius_margin,
            )
            value, used, K, slopes = measure(view, self._last[k][0], ridge, self.weights[rows])
            by_feature = -gammas * _spreads(self.X[rows[used]], (slopes + slopes.T) / 2 * K)
            by_gamma = by_feature if len(gammas) > 1 else [by_feature.sum()]
            return np.array([value, -slopes.diagonal() @ ridge[used], *by_gamma])

        total = (
            np.sum(gram.map(one, [rows for rows, _ in self.contests]), axis=0) / self.weights.sum()
        )
        return float(total[0]), total[1:]


def _spreads(X: Data, M: Matrix) -> Vector:
    """Σᵢⱼ Mᵢⱼ·(xᵢ - xⱼ)² for each feature, where M is symmetric."""
    laplacian = np.diag(M.sum(axis=1)) - M
    if issparse(X):
        return np.ravel(2 * np.asarray(X.multiply(laplacian @ X).sum(axis=0)))
    X = X.astype(float) - X[0]
    return np.asarray(2 * np.einsum("ij,ij->j", X, laplacian @ X))


def _radius_margin(
    view: GramView, beta: Vector, ridge: Vector, _: Vector
) -> tuple[float, Indices, Matrix, Matrix]:
    """R²·|w|², the rows that it rests on, their kernel matrix, and its derivative in each entry."""
    square, centre = smallest_ball(view, ridge, TOLERANCE)
    used = np.flatnonzero((beta != 0) | (centre != 0))
    beta, centre, norm = beta[used], centre[used], np.abs(beta).sum()
    slopes = norm * (np.diag(centre) - np.outer(centre, centre)) - square * np.outer(beta, beta)
    return square * norm, used, view.rectangle(used, used), slopes


def _span(
    view: GramView, beta: Vector, ridge: Vector, weights: Vector
) -> tuple[float, Indices, Matrix, Matrix]:
    """The same for Σ sigmoid(α·span² - 1), with the spans smoothed."""
    used = beta.nonzero()[0]
    K, beta, alpha = view.rectangle(used, used), beta[used], np.abs(beta[used])
    smoothing = SMOOTHING / alpha
    M = bordered(K + np.diag(ridge[used]))
    N = np.linalg.inv(M + np.diag(np.append(smoothing, 0)))[:-1, :-1]
    spans = 1 / N.diagonal() - smoothing
    errors = expit(STEEPNESS * (alpha * spans - 1))
    rates = weights[used] * STEEPNESS * errors * (1 - errors)
    direct = (N * (rates * alpha / N.diagonal() ** 2)) @ N
    by_alpha = rates * spans - smoothing / alpha * (direct.diagonal() - rates * alpha)
    through_alpha = np.linalg.solve(M, np.append(np.sign(beta) * by_alpha, 0))[:-1]
    value = weights[used] @ errors + (weights.sum() - weights[used].sum()) * expit(-STEEPNESS)
    return float(value), used, K, direct - np.outer(through_alpha, beta)
