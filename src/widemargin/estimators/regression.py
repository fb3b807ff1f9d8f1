"""Support vector regression."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.inputs import check_targets, check_weights
from widemargin.gram import Gram, GramView
from widemargin.machines.fingerprint import digest
from widemargin.machines.formulations import costs_of, nu_tube, squared, tube
from widemargin.machines.training import Batch, Formulation, Machines
from widemargin.runtime.arrays import Vector
from widemargin.runtime.parameters import COST, NOT_NEGATIVE, POSITIVE, SHARE, Rule, one_of


class KernelRegressor(RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """A regressor with one machine."""

    @abstractmethod
    def _formulation(self) -> Formulation:
        """The dual for targets and weights."""

    def _train(self, gram: GramView, batch: Batch) -> Machines:
        return self._trainer(self._formulation())(gram, batch)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` and targets `y`. A row of weight k counts as k copies of it."""
        X = self._begin(X)
        targets = check_targets(self, y, X.shape[0])
        weights = check_weights(sample_weight, len(targets))
        kept = weights.nonzero()[0]
        middle = np.sort(targets[kept])[len(kept) // 2]  # an offset would cost the gradient digits
        batch = Batch.on_all_rows(targets[kept] - middle, weights[kept])

        def train(gram: Gram) -> list[Machines]:
            machine = self._train(gram.view(), batch)
            return [replace(machine, intercepts=machine.intercepts + middle)]

        self._digest, self._fit = digest(X, targets, weights), self._solve(X, weights, kept, train)
        return self

    def predict(self, X: Any) -> Vector:
        """f(x) for each row."""
        return np.asarray(self._evaluate(X, lambda values: values[0]))

    def distance_to_boundary(self, X: Any, y: Any) -> Vector:
        """|y - f(x)| / √(1 + |w|²): how far each point (x, y) is from the fitted surface."""
        fitted = self.predict(X)
        return np.abs(check_targets(self, y, len(fitted)) - fitted) / self._slant

    @property
    def _slant(self) -> float:
        return float(np.hypot(1, self._fitted.norms[0]))


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(KernelRegressor):
    """Support vector regression: minimise |w|²/2 + C · Σ max(0, |yᵢ - f(xᵢ)| - epsilon).

    Parameters
    ----------
    C : float, default=1.0
        The price of each unit by which a row lies outside the tube. `np.inf` asks for a hard tube,
        and raises ValueError if there is none.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        Whether each slack is paid for as it is, or squared.
    epsilon : float, default=0.1
        The tube's half-width, in the target's units.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, n_jobs
        As in `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
        As in scikit-learn.
    duality_gap_, margin_, slack_, free_support_, bounded_support_, kernel_
        As in `SVC`.
    tube_margin_ : float
        epsilon / √(1 + |w|²): the tube's half-width, measured at right angles to it.

    Examples
    --------
    >>> SVR(kernel="linear", epsilon=0.5).fit([[0], [1], [2]], [0, 1, 2]).predict([[4]])
    array([2.5])
    """

    C: float = 1.0
    epsilon: float = 0.1
    loss: str = "epsilon_insensitive"

    _rules: ClassVar[dict[str, Rule]] = {
        **KernelEstimator._rules,
        "C": COST,
        "epsilon": NOT_NEGATIVE,
        "loss": one_of("epsilon_insensitive", "squared_epsilon_insensitive"),
    }
    _infeasible: ClassVar[str] = (
        "no function of this kernel stays within epsilon of every target, unless its "
        "coefficients are enormous. Use a finite C, or a larger epsilon."
    )

    def _formulation(self) -> Formulation:
        C, epsilon = self.C, self.epsilon
        self._epsilon = epsilon
        if self.loss == "epsilon_insensitive":
            return lambda targets, weights: tube(targets, costs_of(C, weights), epsilon)
        return lambda targets, weights: squared(tube(targets, costs_of(C, weights), epsilon))

    @property
    def tube_margin_(self) -> float:
        """epsilon / √(1 + |w|²)."""
        return 1 / self._slant * self._epsilon


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(KernelRegressor):
    """Support vector regression in which `nu` takes the place of epsilon.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows is outside the tube, and at least this share are support
        vectors.
    C : float, default=1.0
        As in `SVR`, which also explains the other parameters and attributes. It must be finite.

    Attributes
    ----------
    epsilon_ : float
        The half-width of the tube that the fit chose.

    Examples
    --------
    >>> NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [0, 1, 2]).predict([[4]]).round(6)
    array([4.])
    """

    nu: float = 0.5
    C: float = 1.0

    _rules: ClassVar[dict[str, Rule]] = {**KernelEstimator._rules, "C": POSITIVE, "nu": SHARE}

    def _formulation(self) -> Formulation:
        C, nu = self.C, self.nu
        return lambda targets, weights: nu_tube(targets, C * weights, nu)

    @property
    def epsilon_(self) -> float:
        """The half-width of the tube that the fit chose."""
        return max(0.0, -float(self._fitted.widths[0]))

    @property
    def tube_margin_(self) -> float:
        """epsilon_ / √(1 + |w|²)."""
        return self.epsilon_ / self._slant
