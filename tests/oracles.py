"""Expected values that owe nothing to widemargin: float64 NumPy and a general QP solver."""

from dataclasses import dataclass
from itertools import combinations

import clarabel
import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier, is_regressor


def dense(array):
    return array.toarray() if sp.issparse(array) else np.asarray(array)


def outputs(model, X):
    """The real-valued function that a model has learnt."""
    return model.predict(X) if is_regressor(model) else model.decision_function(X)


def gram(A, B, kernel="rbf", gamma=1.0, degree=3, coef0=0.0):
    """The block k(A, B) of a named kernel."""
    A, B = dense(A), dense(B)
    if kernel == "rbf":
        A, B = A - B[0], B - B[0]  # so that a large offset does not cancel below
        return np.exp(-gamma * ((A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T))
    if kernel == "linear":
        return A @ B.T
    inner = gamma * A @ B.T + coef0
    return {"poly": inner**degree, "sigmoid": np.tanh(inner)}[kernel]


def minimise_qp(P, q, A, b, equalities=0, tol=1e-8):
    """The least x'Px/2 + q'x with Ax <= b, where the first `equalities` rows hold exactly."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tol
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(b) - equalities)]
    solver = clarabel.DefaultSolver(
        sp.triu(sp.csc_matrix(P), format="csc"), q, sp.csc_matrix(A), b, cones, settings
    )
    solution = solver.solve()
    assert solution.status in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved)
    return solution.obj_val


def minimise_in_box(P, q, lower, upper, sums, totals):
    """The least x'Px/2 + q'x with sums @ x = totals, in a box that may be infinite."""
    identity, sums = np.eye(len(q)), np.atleast_2d(sums)
    limits = np.concatenate([np.broadcast_to(upper, len(q)), -np.broadcast_to(lower, len(q))])
    A = np.vstack([sums, np.vstack([identity, -identity])[np.isfinite(limits)]])
    b = np.concatenate([np.broadcast_to(totals, len(sums)), limits[np.isfinite(limits)]])
    return minimise_qp(P, q, A, b, equalities=len(sums))


def all_coefficients(model):
    """`dual_coef_`, with a column for every training row."""
    table = np.zeros((model.dual_coef_.shape[0], model.shape_fit_[0]))
    table[:, model.support_] = dense(model.dual_coef_)
    return table


def expansion(model, X, gamma):
    """β, β'Kβ and f on the training rows, for one machine with a Gaussian kernel."""
    (beta,) = all_coefficients(model)
    product = gram(X, X[model.support_], gamma=gamma) @ beta[model.support_]
    return beta, beta @ product, product + model.intercept_[0]


@dataclass(frozen=True)
class Machine:
    """One fitted function f = Kβ + b, beside the problem that it should solve.

    With e = targets - f, the primal and the dual are

        P = β'Kβ/2 + Σ upperᵢ (eᵢ - ε)₊ - Σ lowerᵢ (-eᵢ - ε)₊
        D = targets'β - ε Σ|βᵢ| - β'Kβ/2,  for lower <= β <= upper and Σβᵢ = 0.

    A classifier has targets ±1, ε = 0 and one side of each box at zero.
    """

    K: np.ndarray
    targets: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    epsilon: float
    beta: np.ndarray
    intercept: float

    @property
    def squared_norm(self):
        return self.beta @ self.K @ self.beta

    @property
    def primal(self):
        errors = self.targets - self.K @ self.beta - self.intercept
        above, below = np.maximum([errors - self.epsilon, -errors - self.epsilon], 0)
        return self.squared_norm / 2 + self.upper @ above - self.lower @ below

    @property
    def dual(self):
        reward = self.targets @ self.beta - self.epsilon * np.abs(self.beta).sum()
        return reward - self.squared_norm / 2

    @property
    def gap(self):
        primal = self.primal
        return (primal - self.dual) / primal if primal > 0 else 0.0

    @property
    def violation(self):
        """The steepest rise of D from raising one coefficient and lowering another."""
        slope = self.targets - self.K @ self.beta
        dust = 1e-12 * (self.upper - self.lower)
        rising = slope - np.where(self.beta >= -dust, self.epsilon, -self.epsilon)
        falling = slope - np.where(self.beta > dust, self.epsilon, -self.epsilon)
        best = rising.max(where=self.beta < self.upper - dust, initial=-np.inf)
        return best - falling.min(where=self.beta > self.lower + dust, initial=np.inf)

    def assert_feasible(self):
        assert np.all(self.beta <= self.upper * (1 + 1e-12))
        assert np.all(self.beta >= self.lower * (1 + 1e-12))
        assert abs(self.beta.sum()) <= 1e-9 * np.abs(self.beta).sum()

    def optimum(self):
        """The largest D according to Clarabel, with β split into parts of one sign."""
        reach = np.concatenate([self.upper, -self.lower])
        identity = np.eye(len(self.beta))
        parts = np.hstack([identity, -identity])[:, reach > 0]
        size = parts.shape[1]
        return -minimise_qp(
            P=parts.T @ self.K @ parts,
            q=self.epsilon - self.targets @ parts,
            A=np.vstack([parts.sum(axis=0), np.eye(size), -np.eye(size)]),
            b=np.concatenate([[0], reach[reach > 0], np.zeros(size)]),
            equalities=1,
        )


def machines(model, X, y, weights=1.0):
    """Every machine of a model with an explicit gamma, read from scikit-learn's layouts."""
    y = np.asarray(y)
    costs = model.C * np.broadcast_to(weights, y.shape)
    coefficients = np.zeros((model.dual_coef_.shape[0], len(y)))
    coefficients[:, model.support_] = dense(model.dual_coef_)
    if model.kernel == "precomputed":
        K = X
    else:
        gamma = 1.0 if model.kernel == "linear" else model.gamma
        K = gram(X, X, model.kernel, gamma, model.degree, model.coef0)

    if not is_classifier(model):
        return [Machine(K, y, -costs, costs, model.epsilon, coefficients[0], model.intercept_[0])]

    def hinge(positive, rows, beta, intercept):
        signs = np.where(positive[rows], 1.0, -1.0)
        reach = signs * costs[rows]
        box = np.minimum(reach, 0), np.maximum(reach, 0)
        return Machine(K[rows][:, rows], signs, *box, 0.0, beta[rows], intercept)

    members = y == np.unique(y)[:, None]
    everyone = slice(None)
    if len(members) == 2:
        parts = [(members[1], everyone, coefficients[0])]
    elif getattr(model, "multiclass", "ovo") == "ovr":
        parts = [(own, everyone, beta) for own, beta in zip(members, coefficients, strict=True)]
    else:
        # In the pair (i, j), class i is positive and stored in row j - 1, and class j in row i.
        parts = [
            (members[i], members[i] | members[j], np.where(members[i], *coefficients[[j - 1, i]]))
            for i, j in combinations(range(len(members)), 2)
        ]
    return [hinge(*part, b) for part, b in zip(parts, model.intercept_, strict=True)]


def assert_optimal(model, X, y, weights=1.0, *, rounding=1e-8):
    """Each machine meets `tol` and reports its true gap, give or take `rounding`."""
    assert model.fit_status_ == 0
    for machine, reported in zip(machines(model, X, y, weights), model.duality_gap_, strict=True):
        machine.assert_feasible()
        assert machine.violation <= model.tol + rounding
        assert machine.gap <= model.tol + rounding
        assert abs(reported - machine.gap) <= rounding


def assert_identical(model, other):
    """Two fits agree to the last bit."""
    for name in ("support_", "dual_coef_", "intercept_", "duality_gap_"):
        assert_array_equal(dense(getattr(model, name)), dense(getattr(other, name)), err_msg=name)


def assert_same_function(model, other, X, atol=1e-5):
    assert_allclose(outputs(model, X), outputs(other, X), rtol=0, atol=atol)


@dataclass(frozen=True)
class Plane:
    """The primal of one linear machine f(x) = ⟨w, x⟩ + b.

    With e = targets - f, it is  penalty + Σ aboveᵢ (eᵢ - ε)₊ᵖ + Σ belowᵢ (-eᵢ - ε)₊ᵖ.  The penalty
    is on (w, b / constant). A constant of 0 forbids an intercept, and an infinite one frees it.
    """

    X: np.ndarray
    targets: np.ndarray
    above: np.ndarray
    below: np.ndarray
    epsilon: float
    power: int
    constant: float
    l1: bool

    @classmethod
    def of(cls, model, X, y, weights=1.0):
        """The problem that a regressor, or a classifier of labels 0 and 1, is set."""
        given = model.get_params()
        costs = model.C * np.broadcast_to(weights, y.shape)
        sides = (
            (2.0 * y - 1, costs * y, costs * (1 - y)) if is_classifier(model) else (y, costs, costs)
        )
        constant = given.get("intercept_scaling", np.inf) * given.get("fit_intercept", True)
        power = 1 + given.get("loss", "").startswith("squared")
        return cls(
            X, *sides, given.get("epsilon", 0), power, constant, given.get("penalty") == "l1"
        )

    def objective(self, model, machine=0):
        w, b = np.atleast_2d(dense(model.coef_))[machine], np.ravel(model.intercept_)[machine]
        errors = self.targets - self.X @ w - b
        above, below = np.maximum([errors - self.epsilon, -errors - self.epsilon], 0) ** self.power
        w = np.append(w, b and b / self.constant)
        return (np.abs(w).sum() if self.l1 else w @ w / 2) + self.above @ above + self.below @ below

    def optimum(self):
        """Clarabel's, over (w, b / constant), the bias of centred rows, the slacks and |w|."""
        X, (rows, width) = self.X, self.X.shape
        centre = np.zeros(width) if sp.issparse(X) else X.mean(axis=0)
        units = np.ones(width) if sp.issparse(X) else np.maximum(X.std(axis=0), 1)
        Z = sp.csr_array(X if sp.issparse(X) else (X - centre) / units)
        f = sp.hstack([Z, sp.csr_array((rows, 1)), np.ones((rows, 1))], "csr")
        costs = np.r_[self.above, self.below]
        used, costs, sizes = costs > 0, costs[costs > 0], np.r_[1 / units, 1]
        link = (
            np.r_[centre / units, self.constant, -1]
            if self.constant < np.inf
            else np.zeros(width + 2)
        )
        slack, weights = -sp.identity(len(costs)), sp.eye(width + 1, width + 2)
        bounds = -sp.identity(width + 1)
        blocks = [
            [sp.csr_array(link[None] / max(np.abs(link).max(), 1)), None, None],
            [sp.vstack([-f, f], "csr")[used], slack, None],
            *([[None, slack, None]] if self.power == 1 else []),
            *([[weights, None, bounds], [-weights, None, bounds]] if self.l1 else []),
        ]
        A = sp.bmat(blocks)
        b = np.r_[0, (np.r_[-self.targets, self.targets] + self.epsilon)[used]]
        bends = np.r_[sizes**2 * (not self.l1), 0, 2 * costs * (self.power == 2)]
        slopes = np.r_[np.zeros(width + 2), costs * (self.power == 1), sizes if self.l1 else []]
        # Only where there is slack does the objective grow with C, and swamp the tolerances.
        scale = np.sqrt(costs.mean()) if rows > width else 1.0
        P = sp.diags(np.pad(bends, (0, len(slopes) - len(bends))) / scale)
        unit = np.abs(self.targets).mean()  # all the unknowns are solved for in this unit
        b = np.pad(b, (0, A.shape[0] - len(b))) / unit
        return scale * unit**2 * minimise_qp(P, slopes / (scale * unit), A, b, 1, tol=1e-10)
