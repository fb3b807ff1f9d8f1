"""Least-squares machines, in which every row is a support vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from widemargin.estimators.attributes import by_machine
from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.classifier import KernelClassifier
from widemargin.estimators.regression import KernelRegressor
from widemargin.gram import Gram, GramView
from widemargin.machines.formulations import least_squares
from widemargin.machines.multiclass import OneVsRest
from widemargin.machines.training import Batch, Formulation, Machines
from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.parameters import POSITIVE, Rule, one_of
from widemargin.solvers.least_squares import left_out_errors, solve_least_squares

AUTOMATIC = np.geomspace(1e-3, 1e7, 41)
"""The Cs that "auto" tries, for a kernel of unit size."""

_C = (
    POSITIVE
    | one_of("auto")
    | Rule(
        "a list of such numbers",
        lambda v: np.ndim(v) == 1 and len(v) > 0 and all(map(POSITIVE.accepts, v)),
    )
)


@dataclass(kw_only=True, eq=False, repr=False)
class _LeastSquares(KernelEstimator):
    C: Any = 1.0

    def _formulation(self) -> Formulation:
        C = self.C_
        return lambda targets, weights: least_squares(targets, C * weights)

    def _train_batch(self, gram: GramView, batch: Batch, machines: int) -> Machines:
        self.C_ = self.C if POSITIVE.accepts(self.C) else self._choose(gram, batch)
        trainer = self._trainer(self._formulation())
        duals = trainer.formulation(batch.targets, batch.weights)
        found, residuals = solve_least_squares(
            gram, duals, trainer.watched(batch), trainer.guess(gram, batch)
        )
        self._residuals = None
        if residuals is not None:
            self._residuals = np.full((machines, self.shape_fit_[0]), np.nan)
            self._residuals[np.ix_(batch.numbers, self._run.kept)] = residuals.T
        return Machines.read(gram, batch, duals, found)

    def _choose(self, gram: GramView, batch: Batch) -> float:
        size = np.abs(gram.diagonal).mean() or 1.0
        self.Cs_ = (
            AUTOMATIC / size if isinstance(self.C, str) else np.sort(np.asarray(self.C, float))
        )
        self.loo_errors_ = left_out_errors(gram, batch.targets, batch.weights[0], self.Cs_)
        return float(self.Cs_[np.nan_to_num(self.loo_errors_, nan=np.inf).argmin()])

    @property
    def loo_residuals_(self) -> Matrix:
        """yᵢ - f(xᵢ), where f is fitted without row i. A row without weight has NaN."""
        if self._fitted and self._residuals is None:
            need = 8 * self.shape_fit_[0] ** 2 / 2**20
            raise AttributeError(
                f"loo_residuals_ needs the whole matrix: cache_size={need + 1:.0f}."
            )
        return by_machine(np.asarray(self._residuals))


@dataclass(kw_only=True, eq=False, repr=False)
class LSSVC(_LeastSquares, KernelClassifier):
    """Least-squares classification: `LSSVR` on the targets ±1, each class against the rest.

    It takes `class_weight` as `SVC` does. `loo_residuals_` has a column for each machine.

    Examples
    --------
    >>> LSSVC(kernel="linear").fit([[0], [2], [3]], [-1, 1, 1]).loo_residuals_.round(4)
    array([-2.    ,  0.7273, -0.3333])
    """

    _rules: ClassVar[dict[str, Rule]] = {**KernelClassifier._rules, "C": _C}

    def _train(self, gram: Gram, labels: Indices, weights: Vector) -> Sequence[Machines]:
        count = len(self._scheme.constants)
        batch = Batch.on_all_rows(2.0 * labels - 1, weights)
        if count > 1:
            batch = OneVsRest.batch(self._scheme.present.nonzero()[0], labels, weights)
        return [self._train_batch(gram.view(), batch, count)]


@dataclass(kw_only=True, eq=False, repr=False)
class LSSVR(_LeastSquares, KernelRegressor):
    """Least-squares regression: minimise |w|²/2 + C/2 · Σ (yᵢ - f(xᵢ))².

    The solve is direct if the kernel matrix fits in `cache_size`, and otherwise by conjugate
    gradients.

    Parameters
    ----------
    C : float, list of floats or "auto", default=1.0
        The price of squared error. Of several, the one with the least leave-one-out error is taken.
    kernel, degree, gamma, coef0, tol, cache_size, verbose, max_iter, n_jobs
        As in `SVC`, which also explains the other attributes.

    Attributes
    ----------
    loo_residuals_ : ndarray of shape (n_samples,)
        Each row's exact leave-one-out residual. Only a direct solve gives these.
    C_, Cs_, loo_errors_
        The C that was used and, if it was chosen, the candidates and their mean square residuals.

    Examples
    --------
    >>> LSSVR(kernel="linear").fit([[0], [2]], [0, 3]).predict([[4]]).round(6)
    array([4.5])
    """

    _rules: ClassVar[dict[str, Rule]] = {**KernelEstimator._rules, "C": _C}

    def _train(self, gram: GramView, batch: Batch) -> Machines:
        return self._train_batch(gram, batch, 1)
