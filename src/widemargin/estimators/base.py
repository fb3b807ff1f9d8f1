"""What all kernel estimators share."""

import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.inputs import check_rows
from widemargin.estimators.named_kernels import KERNEL_RULES, resolve_kernel
from widemargin.gram import Gram
from widemargin.kernels import Kernel, Linear
from widemargin.kernels.external import Precomputed
from widemargin.machines.expansion import Expansion
from widemargin.machines.training import Machine, join
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.parameters import (
    FLAG,
    NONE,
    POSITIVE,
    WHOLE,
    Rule,
    check_parameters,
    number,
)
from widemargin.runtime.team import Team
from widemargin.solvers import Settings, Status


class KernelEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fit is an Expansion. Its attributes are views of that."""

    _rules: ClassVar[dict[str, Rule]] = {
        **KERNEL_RULES,
        "tol": POSITIVE,
        "shrinking": FLAG,
        "cache_size": POSITIVE | NONE,
        "max_iter": number("-1 or a count", lambda value: value >= -1, Integral),
        "n_jobs": number("a whole number other than 0", bool, Integral) | NONE,
        "verbose": FLAG | WHOLE,
    }

    kernel: Any
    tol: float
    shrinking: bool
    cache_size: float | None
    max_iter: int
    n_jobs: int | None
    verbose: bool | int

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of a kernel object, as `kernel__gamma`."""
        # Kernels are immutable, and scikit-learn would discard the changed copy.
        nested = {key[8:]: params.pop(key) for key in list(params) if key.startswith("kernel__")}
        super().set_params(**params)
        if nested and isinstance(self.kernel, Kernel):
            self.kernel = self.kernel.replace(**nested)
        elif nested:
            if not hasattr(self.kernel, "set_params"):
                raise ValueError(f"kernel__{min(nested)} needs a kernel object, not {self.kernel!r}.")
            self.kernel.set_params(**nested)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_expansion")

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    @property
    def _settings(self) -> Settings:
        max_steps = None if self.max_iter == -1 else int(self.max_iter)
        return Settings(float(self.tol), max_steps, self.shrinking)

    def _begin(self, X: Any) -> Data:
        """Forget the last fit, and check the parameters and the training rows."""
        check_parameters(self, self._rules)
        vars(self).pop("_expansion", None)
        X = check_rows(self, X, reset=True)
        if self._precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, not shape {X.shape}.")
        return X

    def _fit(
        self,
        X: Data,
        weights: Vector,
        kept: Indices,
        train: Callable[[Gram], Sequence[Machine]],
        order: Indices | None = None,
    ) -> None:
        """Train on the rows `kept`, and list the support vectors in the given `order` of those."""
        self.shape_fit_ = X.shape
        if len(kept) < X.shape[0]:
            X = Precomputed().restrict(X, kept) if self._precomputed else X[kept]
        with Team(self.n_jobs) as team:
            gram = Gram(resolve_kernel(self, X, weights[kept], team), X, team, self.cache_size)
            machines = train(gram)
        self._sparse = issparse(X)
        self._expansion = join(gram, machines, kept, np.arange(len(kept)) if order is None else order)
        gaps = np.array([machine.gap for machine in machines])
        self.duality_gap_ = gaps if gram.definite else np.full(len(gaps), np.nan)
        self.n_iter_: Any = np.array([machine.steps for machine in machines])
        self._report(machines)

    def _report(self, machines: Sequence[Machine]) -> None:
        name = type(self).__name__
        short = [machine for machine in machines if machine.status is not Status.OPTIMAL]
        self.fit_status_ = int(bool(short))
        if self.verbose:
            print(  # noqa: T201
                f"{name}: {len(self.support_)} support vectors, {self.n_iter_.sum()} steps, "
                f"relative duality gap {self.duality_gap_.max():.2g}"
            )
        if short:
            worst = max(short, key=lambda machine: machine.gap)
            message = f"{name} stopped at a relative duality gap of {worst.gap:.2g}, because "
            warnings.warn(f"{message}{worst.status.value}.", ConvergenceWarning, stacklevel=4)

    @property
    def _fitted(self) -> Expansion:
        if not hasattr(self, "_expansion"):
            check_is_fitted(self)
        return self._expansion

    def _evaluate(self, X: Any, finish: Callable[[Matrix], NDArray[Any]]) -> Any:
        expansion = self._fitted
        X = check_rows(self, X, reset=False)
        with Team(self.n_jobs) as team:
            return expansion.evaluate(X, team, finish)

    def _shown(self, table: Any) -> Any:
        """After a sparse fit, a sparse matrix of the kind that scikit-learn is set to return."""
        if not self._sparse:
            return table
        as_array = get_config().get("sparse_interface") == "sparray"
        return csr_array(table) if as_array else csr_matrix(table)

    @property
    def support_(self) -> NDArray[np.int32]:
        """Which training rows are support vectors."""
        return self._fitted.support.astype(np.int32)

    @property
    def support_vectors_(self) -> Data:
        """The support vectors. A precomputed kernel has none to show."""
        return self._shown(self._fitted.vectors)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors."""
        return np.array([len(self._fitted.support)], np.int32)

    @property
    def dual_coef_(self) -> Data:
        """The support vectors' coefficients in the decision function."""
        return self._shown(self._fitted.coefficients.toarray())

    @property
    def intercept_(self) -> Vector:
        """Each machine's constant term."""
        return self._fitted.intercepts

    @property
    def coef_(self) -> Data:
        """Each machine's weight on each feature. Only the linear kernel has these."""
        if not isinstance(self._fitted.kernel, Linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._shown(self._fitted.weights.copy())
        (weights.data if issparse(weights) else weights).flags.writeable = False
        return weights

    @property
    def kernel_(self) -> Kernel:
        """The kernel that was fitted, with `gamma` worked out."""
        return self._fitted.kernel
