"""Machines that describe one class, and so find outliers."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.inputs import check_weights
from widemargin.gram import GramView
from widemargin.machines.formulations import ball, costs_of, one_class
from widemargin.machines.training import Batch, Machines
from widemargin.runtime.arrays import Matrix, Vector
from widemargin.runtime.parameters import COST, NONE, SHARE, Rule
from widemargin.solvers import Dual

ALLOWANCE = 32
"""Roundings by which the boundary is moved out, so that a row on it is always inside."""


class KernelDetector(OutlierMixin, KernelEstimator):  # type: ignore[misc]
    """One machine, whose output is negative outside the region that holds the data."""

    _output_scale: ClassVar[float] = 1.0

    @abstractmethod
    def _dual(self, diagonal: Matrix, weights: Matrix) -> Dual:
        """The dual for rows with these k(x, x) and weights."""

    def _train(self, gram: GramView, weights: Vector) -> Machines:
        batch = Batch.on_all_rows(gram.diagonal, weights)
        machine = self._trainer(self._dual)(gram, batch)
        # Only a row whose coefficient is at its bound may be outside, whatever `tol` has left.
        outside = np.bincount(machine.slack.rows, machine.slack.values, len(weights))
        outside[machine.terms.rows[machine.bounded]] = 0
        size = abs(machine.intercepts[0]) + machine.norms[0] * np.sqrt(np.abs(batch.targets).max())
        leeway = outside.max() + ALLOWANCE * float(np.finfo(machine.precision).eps) * size
        slack = machine.slack._replace(values=np.maximum(machine.slack.values - leeway, 0))
        return replace(machine, intercepts=machine.intercepts + leeway, slack=slack)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to rows `X`. `y` is ignored. A row of weight k counts as k copies of it."""
        X = self._begin(X)
        weights = check_weights(sample_weight, X.shape[0])
        kept = weights.nonzero()[0]

        self._fit = self._solve(
            X, weights, kept, lambda gram: [self._train(gram.view(), weights[kept])]
        )
        return self

    def decision_function(self, X: Any) -> Vector:
        """Positive inside the region, and negative outside."""
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: Any) -> Vector:
        """`decision_function` + `offset_`. A lower score is more abnormal."""
        return np.asarray(
            self._evaluate(X, lambda values: self._output_scale * values[0]) + self.offset_
        )

    def predict(self, X: Any) -> NDArray[np.intp]:
        """1 for a row inside the region, and -1 for an outlier."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    @property
    def offset_(self) -> Vector:
        """The score on the boundary."""
        return -self.intercept_


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(KernelDetector):
    """The hyperplane that best separates the data from the origin of the feature space.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows is outside, and at least this share are support vectors.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, n_jobs
        As in `SVC`, which also explains the attributes.

    Examples
    --------
    >>> OneClassSVM(nu=0.1, gamma=0.1).fit([[0], [1], [2]]).predict([[1], [9]])
    array([ 1, -1])
    """

    nu: float = 0.5

    _rules: ClassVar[dict[str, Rule]] = {**KernelEstimator._rules, "nu": SHARE}

    @property
    def _origin_matters(self) -> bool:
        return True

    def _dual(self, diagonal: Matrix, weights: Matrix) -> Dual:
        return one_class(weights, self.nu)

    def distance_to_boundary(self, X: Any) -> Vector:
        """|f(x)| / |w|, in the kernel's feature space."""
        return np.abs(self.decision_function(X)) * float(self.margin_[0] / 2)


@dataclass(kw_only=True, eq=False, repr=False)
class SVDD(KernelDetector):
    """The smallest ball in feature space: minimise R² + C · Σ max(0, |φ(xᵢ) - a|² - R²).

    `decision_function` is R² - |φ(x) - a|², and the centre a is Σ `dual_coef_` · φ(support vector).

    Parameters
    ----------
    C : float, optional
        The price of slack, at least 1 / rows. From 1 up to `np.inf`, the ball holds every row.
    nu : float, default=0.1
        Unless C is given, it is 1 / (nu · rows), so that at most this share of the rows is outside.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, n_jobs
        As in `SVC`. A precomputed kernel must have a constant diagonal.

    Attributes
    ----------
    radius_ : float
        R.

    Examples
    --------
    >>> round(SVDD(C=np.inf, kernel="linear").fit([[0], [2], [3]]).radius_, 6)
    1.5
    """

    C: float | None = None
    nu: float = 0.1

    _rules: ClassVar[dict[str, Rule]] = {**KernelEstimator._rules, "C": COST | NONE, "nu": SHARE}

    _unshifts: ClassVar[bool] = False
    _output_scale: ClassVar[float] = 2.0

    def _dual(self, diagonal: Matrix, weights: Matrix) -> Dual:
        least = 1 / weights.sum()
        if self.n_landmarks is not None:
            raise ValueError(
                "SVDD takes no n_landmarks. With a Gaussian kernel, OneClassSVM is the same."
            )
        if self.C is not None and least * (1 - 1e-12) > self.C:
            raise ValueError(
                f"C={self.C} is infeasible: it must be at least 1 / rows, {least:.6g}."
            )
        if self._precomputed and np.ptp(diagonal) > 1e-6 * np.abs(diagonal).max():
            raise ValueError(
                "SVDD needs k(x, x) for new rows, so a precomputed kernel must have a constant "
                "diagonal. Normalise it, or pass the kernel as a function."
            )
        self._own = float(diagonal.mean())
        return ball(diagonal, costs_of(least / self.nu if self.C is None else self.C, weights))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to rows `X`. `y` is ignored. A row of weight k counts as k copies of it."""
        fit = super().fit(X, y, sample_weight)._fit
        self.radius_ = float(np.sqrt(max(fit.norms[0] ** 2 + 2 * fit.expansion.intercepts[0], 0)))
        if self._precomputed:
            expansion = replace(fit.expansion, intercepts=fit.expansion.intercepts - self._own / 2)
        else:
            expansion = replace(fit.expansion, own=-0.5)
        self._fit = replace(
            fit, expansion=expansion, slack=fit.slack._replace(values=2 * fit.slack.values)
        )
        return self

    def distance_to_boundary(self, X: Any) -> Vector:
        """How far each row is from the ball's surface, in the kernel's feature space."""
        return np.abs(np.sqrt(np.maximum(-self.score_samples(X), 0)) - self.radius_)

    @property
    def offset_(self) -> Vector:
        """-R², which makes `score_samples` the negated square distance from the centre."""
        return np.full(len(self.intercept_), -(self.radius_**2))
