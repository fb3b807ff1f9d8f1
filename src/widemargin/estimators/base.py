"""What all kernel estimators share."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from widemargin.devices import DEVICE, open_device
from widemargin.estimators.attributes import FittedAttributes
from widemargin.estimators.control import Controlled, warn
from widemargin.estimators.inputs import check_examples
from widemargin.estimators.named_kernels import KERNEL_RULES, resolve_kernel
from widemargin.gram import Gram
from widemargin.kernels import Kernel
from widemargin.kernels.linear import Linear, Shifted, recentred
from widemargin.machines.fit import Fit
from widemargin.machines.landmarks import Landmarks
from widemargin.machines.training import Formulation, Machines, Trainer
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.parameters import (
    COUNT,
    FLAG,
    NONE,
    POSITIVE,
    Rule,
    check_parameters,
)
from widemargin.runtime.progress import Progress
from widemargin.runtime.team import Team
from widemargin.solvers import Settings, Status

ONE_MACHINE = np.zeros(1)


class Run(NamedTuple):
    """What holds while one fit runs."""

    kept: Indices
    settings: Settings
    previous: csr_array | None
    progress: Progress


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEstimator(FittedAttributes, Controlled):
    """An estimator whose fit is an Expansion. Its fields are the parameters, as `SVC` explains."""

    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    cache_size: float | None = None
    device: Any = None
    n_landmarks: int | None = None

    _rules: ClassVar[dict[str, Rule]] = {
        **KERNEL_RULES,
        **Controlled._rules,
        "shrinking": FLAG,
        "device": DEVICE,
        "n_landmarks": COUNT | NONE,
        "cache_size": POSITIVE | NONE,
    }
    _infeasible: ClassVar[str] = ""
    """Why a hard problem has no solution."""
    _unshifts: ClassVar[bool] = True
    """Whether a linear model that was trained about another origin can be moved back."""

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

    @property
    def _origin_matters(self) -> bool:
        """Whether moving all rows by one vector changes more than a linear model's intercept."""
        return False

    def _begin(self, X: Any) -> Data:
        """Forget the last fit, and check the parameters and the training rows."""
        check_parameters(self, self._rules)
        last = self.__dict__.pop("_fit", None)
        self._last = last if self.warm_start else None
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
        self.shape_fit_, self._sparse = X.shape, issparse(X)
        settings = replace(self._settings(len(kept)), shrinking=bool(self.shrinking))
        if len(kept) < X.shape[0]:
            X = X[np.ix_(kept, kept)] if self._precomputed else X[kept]
        with (
            Team(self.n_jobs) as team,
            self._progress(len(constants)) as progress,
            open_device(self.device, self.cache_size) as device,
        ):
            kernel, landmarks = self._kernel_for(X, weights[kept], team), None
            gram = Gram(kernel, X, team, self.cache_size, device=device)
            if self.n_landmarks is not None:
                landmarks = Landmarks.of(gram, self.n_landmarks)
                gram = Gram(Linear(), landmarks.features(), team, self.cache_size)
            self._run = Run(kept, settings, self._previous(kept, len(constants)), progress)
            try:
                batches = train(gram)
            finally:
                del self._run, self._last
        order = np.arange(len(kept)) if order is None else order
        fit = Fit.join(gram, batches, constants, kept, order)
        fit = landmarks.restore(fit, kept) if landmarks else fit
        if fit.status is Status.UNBOUNDED:
            raise ValueError(self._why_unbounded(gram))
        summary = f"{len(fit.expansion.support)} support vectors, {fit.steps.sum()} steps"
        self._report(fit.status, fit.gaps.max(), summary)
        self._fitted_C = getattr(self, "C", None)
        if self._unshifts and isinstance(kernel, Shifted):
            return replace(fit, expansion=fit.expansion.unshifted())
        return fit

    def _why_unbounded(self, gram: Gram) -> str:
        if gram.definite:
            return f"{type(self).__name__}(C=inf) has no solution: {self._infeasible}"
        return (
            f"{gram.kernel!r} is not positive definite on these data, so this problem has no "
            "minimum. Use a Mercer kernel, or a finite C with a loss that is not squared."
        )

    def _kernel_for(self, X: Data, weights: Vector, team: Team) -> Kernel:
        kernel = resolve_kernel(self, X, weights, team)
        if caution := kernel.caution(X):
            warn(caution)
        return kernel if self._origin_matters or self.n_landmarks else recentred(kernel, X)

    def _previous(self, kept: Indices, machines: int) -> csr_array | None:
        """The last fit's coefficients by row number. Any will do, since a start is only a hint."""
        if self._last is None or len(self._last.norms) != machines or self._last.approximate:
            return None
        old: Any = self._fitted_C
        new: Any = getattr(self, "C", None)
        shrunk = POSITIVE.accepts(old) and POSITIVE.accepts(new) and new < old
        return self._last.multipliers(kept) * (new / old if shrunk else 1)

    def _trainer(self, formulation: Formulation, folds: Indices | None = None) -> Trainer:
        _, settings, previous, progress = self._run
        return Trainer(formulation, settings, folds, previous, progress)

    def _machine_outputs(self, X: Any) -> Matrix:
        """A line of outputs for each machine."""
        return np.asarray(self._evaluate(X, np.transpose).T)

    def _evaluate(self, X: Any, finish: Callable[[Matrix], NDArray[Any]]) -> Any:
        expansion = self._fitted.expansion
        with Team(self.n_jobs) as team, open_device(self.device) as device:
            if hasattr(X, "to_delayed") and device.workers:  # a Dask array
                local = copy.copy(self).set_params(device=None, n_jobs=1)
                blocks = device.by_block(local._machine_outputs, X)
                return np.concatenate([finish(np.ascontiguousarray(values)) for values in blocks])
            X = check_examples(self, expansion.kernel, X, reset=False)
            return expansion.evaluate(X, team, finish, device)
