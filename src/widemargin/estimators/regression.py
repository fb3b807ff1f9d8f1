"""Support vector regression."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.inputs import check_targets, check_weights
from widemargin.gram import Gram, GramView
from widemargin.machines.formulations import tube
from widemargin.machines.training import Machine, train
from widemargin.runtime.arrays import Vector
from widemargin.runtime.parameters import NOT_NEGATIVE, POSITIVE, Rule


class SVR(RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Support vector regression: minimise |w|²/2 + C · Σ max(0, |yᵢ - f(xᵢ)| - epsilon).

    Parameters
    ----------
    C : float, default=1.0
        The price of each unit by which a row lies outside the tube.
    epsilon : float, default=0.1
        The tube's half-width, in the target's units.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, n_jobs
        As in `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
        As in scikit-learn.
    duality_gap_, kernel_
        As in `SVC`.

    Examples
    --------
    >>> SVR(kernel="linear", epsilon=0.5).fit([[0], [1], [2]], [0, 1, 2]).predict([[4]])
    array([2.5])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **KernelEstimator._rules,
        "C": POSITIVE,
        "epsilon": NOT_NEGATIVE,
    }

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _train(self, gram: GramView, targets: Vector, weights: Vector) -> Machine:
        return train(gram, tube(targets, self.C * weights, self.epsilon), self._settings)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` and targets `y`. A row of weight k counts as k copies of it."""
        X = self._begin(X)
        targets = check_targets(self, y, X.shape[0])
        weights = check_weights(sample_weight, len(targets))
        kept = weights.nonzero()[0]
        middle = np.sort(targets[kept])[len(kept) // 2]  # an offset would cost the gradient digits

        def fit_one(_: int, view: GramView) -> Machine:
            machine = self._train(view, targets[kept] - middle, weights[kept])
            return dataclasses.replace(machine, intercept=machine.intercept + middle)

        def fit_all(gram: Gram) -> list[Machine]:
            return gram.map(fit_one, [np.arange(len(kept))])

        self._fit(X, weights, kept, fit_all)
        self.n_iter_ = int(self.n_iter_[0])
        return self

    def predict(self, X: Any) -> Vector:
        """f(x) for each row."""
        return np.asarray(self._evaluate(X, lambda values: values[0]))
