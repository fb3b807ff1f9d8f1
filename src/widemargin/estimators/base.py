"""What all kernel estimators share."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning

from widemargin.estimators.attributes import FittedAttributes
from widemargin.estimators.inputs import check_examples
from widemargin.estimators.named_kernels import KERNEL_RULES, resolve_kernel
from widemargin.gram import Gram
from widemargin.kernels import Kernel
from widemargin.machines.fit import Fit
from widemargin.machines.training import Machines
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

POLISHED_ROWS, POLISH = 100, 1e-11
"""On so few rows exactness costs nothing, so only this share of the first violation is left."""

ONE_MACHINE = np.zeros(1)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEstimator(FittedAttributes):
    """An estimator whose fit is an Expansion. Its fields are the parameters, as `SVC` explains."""

    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float | None = None
    verbose: bool | int = False
    max_iter: int = -1
    n_jobs: int | None = None

    _rules: ClassVar[dict[str, Rule]] = {
        **KERNEL_RULES,
        "tol": POSITIVE,
        "shrinking": FLAG,
        "cache_size": POSITIVE | NONE,
        "max_iter": number("-1 or a count", lambda value: value >= -1, Integral),
        "n_jobs": number("a whole number other than 0", bool, Integral) | NONE,
        "verbose": FLAG | WHOLE,
    }
    _infeasible: ClassVar[str] = ""
    """Why a hard problem has no solution."""

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of a kernel object, as `kernel__gamma`."""
        # Kernels are immutable, and scikit-learn would discard the changed copy.
        nested = {key[8:]: params.pop(key) for key in list(params) if key.startswith("kernel__")}
        super().set_params(**params)
        if nested and isinstance(self.kernel, Kernel):
            self.kernel = self.kernel.replace(**nested)
        elif nested:
            if not hasattr(self.kernel, "set_params"):
                raise ValueError(
                    f"kernel__{min(nested)} needs a kernel object, not {self.kernel!r}."
                )
            self.kernel.set_params(**nested)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        tags.input_tags.sparse = True
        return tags

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _settings(self, rows: int) -> Settings:
        max_steps = Settings.max_steps if self.max_iter == -1 else int(self.max_iter)
        polish = POLISH if rows <= POLISHED_ROWS else 1.0
        return Settings(float(self.tol), max_steps, bool(self.shrinking), polish)

    def _begin(self, X: Any) -> Data:
        """Forget the last fit, and check the parameters and the training rows."""
        check_parameters(self, self._rules)
        vars(self).pop("_fit", None)
        X = check_examples(self, self.kernel, X, reset=True)
        if self._precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, not shape {X.shape}.")
        return X

    def _solve(
        self,
        X: Data,
        weights: Vector,
        kept: Indices,
        train: Callable[[Gram], Sequence[Machines]],
        constants: Vector = ONE_MACHINE,
        order: Indices | None = None,
    ) -> Fit:
        """Train on the rows `kept`, and list the support vectors in the given `order` of those."""
        self.shape_fit_, self._sparse, self._kept = X.shape, issparse(X), kept
        if len(kept) < X.shape[0]:
            X = X[np.ix_(kept, kept)] if self._precomputed else X[kept]
        with Team(self.n_jobs) as team:
            kernel = resolve_kernel(self, X, weights[kept], team)
            if caution := kernel.caution(X):
                warnings.warn(caution, stacklevel=3)
            gram = Gram(kernel, X, team, self.cache_size)
            batches = train(gram)
        fit = Fit.join(
            gram, batches, constants, kept, np.arange(len(kept)) if order is None else order
        )
        self._report(fit)
        return fit

    def _report(self, fit: Fit) -> None:
        name, gap = type(self).__name__, fit.gaps.max()
        if fit.status is Status.UNBOUNDED:
            raise ValueError(f"{name}(C=inf) has no solution: {self._infeasible}")
        if self.verbose:
            support, steps = len(fit.expansion.support), fit.steps.sum()
            print(
                f"{name}: {support} support vectors, {steps} steps, relative duality gap {gap:.2g}"
            )
        if fit.status is not Status.OPTIMAL:
            message = f"{name} stopped at a relative duality gap of {gap:.2g}, because "
            warnings.warn(f"{message}{fit.status.value}.", ConvergenceWarning, stacklevel=4)

    def _evaluate(self, X: Any, finish: Callable[[Matrix], NDArray[Any]]) -> Any:
        expansion = self._fitted.expansion
        X = check_examples(self, expansion.kernel, X, reset=False)
        with Team(self.n_jobs) as team:
            return expansion.evaluate(X, team, finish)
