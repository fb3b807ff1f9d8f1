"""The fitted attributes: views of a Fit, in scikit-learn's layouts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from widemargin.kernels import Kernel
from widemargin.machines.fit import Fit
from widemargin.runtime.arrays import Data, Flags, Matrix, Vector
from widemargin.solvers import Status


def by_machine(table: NDArray[Any]) -> NDArray[Any]:
    """A table with a line for each machine, as a column for each, or a vector if there is one."""
    return np.asarray(table[0] if len(table) == 1 else table.T)


class FittedAttributes(BaseEstimator):  # type: ignore[misc]
    """Each attribute raises NotFittedError before a fit."""

    _fit: Fit
    _sparse: bool
    shape_fit_: tuple[int, ...]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    @property
    def _fitted(self) -> Fit:
        if not hasattr(self, "_fit"):
            check_is_fitted(self)
        return self._fit

    def _shown(self, table: Any) -> Any:
        """After a sparse fit, a sparse matrix of the kind that scikit-learn is set to return."""
        if not self._sparse:
            return table
        as_array = get_config().get("sparse_interface") == "sparray"
        return csr_array(table) if as_array else csr_matrix(table)

    @property
    def support_(self) -> NDArray[np.int32]:
        """Which training rows are support vectors."""
        return self._fitted.expansion.support.astype(np.int32)

    @property
    def support_vectors_(self) -> Data:
        """The support vectors. A precomputed kernel has none to show."""
        vectors = self._fitted.expansion.vectors
        return self._shown(vectors)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors."""
        return np.array([len(self._fitted.expansion.support)], np.int32)

    @property
    def dual_coef_(self) -> Data:
        """The support vectors' coefficients in the decision function."""
        table = self._fitted.expansion.coefficients.toarray()
        return self._shown(table)

    @property
    def intercept_(self) -> Vector:
        """Each machine's constant term."""
        return self._fitted.expansion.intercepts

    @property
    def coef_(self) -> Data:
        """Each machine's weight on each feature. Only the linear kernel has these."""
        if (weights := self._fitted.expansion.weights) is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._shown(weights.copy()) if self._sparse else weights.toarray()
        (weights.data if issparse(weights) else weights).flags.writeable = False
        return weights

    @property
    def kernel_(self) -> Kernel:
        """The kernel that was fitted, with `gamma` worked out."""
        return self._fitted.expansion.kernel

    @property
    def n_iter_(self) -> Any:
        """The solver's steps."""
        return int(self._fitted.steps[0])

    @property
    def fit_status_(self) -> int:
        """0 if every machine reached its optimum, and otherwise 1."""
        return int(self._fitted.status is not Status.OPTIMAL)

    @property
    def duality_gap_(self) -> Vector:
        """(primal - dual) / primal for each machine, or NaN if the kernel is indefinite."""
        fit = self._fitted
        return fit.gaps if fit.definite else np.full(len(fit.gaps), np.nan)

    @property
    def margin_(self) -> Vector:
        """2 / |w| for each machine."""
        with np.errstate(divide="ignore"):
            return 2 / self._fitted.norms

    @property
    def slack_(self) -> Matrix:
        """How far each training row is on the wrong side of its margin, or outside the tube.

        With several machines there is a column for each. A row that took no part has 0.
        """
        fit = self._fitted
        table = np.zeros((len(fit.norms), self.shape_fit_[0]))
        table[fit.slack.machines, fit.slack.rows] = fit.slack.values
        return by_machine(table)

    @property
    def bounded_support_(self) -> Flags:
        """For each of `support_`, whether its coefficient is at its bound. A column a machine."""
        return self._support_where(self._fitted.bounded)

    @property
    def free_support_(self) -> Flags:
        """For each of `support_`, whether its coefficient is neither zero nor at its bound."""
        return self._support_where(~self._fitted.bounded)

    def _support_where(self, flags: Flags) -> Flags:
        table = self._fitted.expansion.coefficients
        return by_machine(csr_array((flags, table.indices, table.indptr), table.shape).toarray())
