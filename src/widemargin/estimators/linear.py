"""Linear machines on explicit weights, with LIBLINEAR's objectives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.control import Controlled
from widemargin.estimators.inputs import (
    CLASS_WEIGHT,
    check_classes,
    check_rows,
    check_targets,
    check_weights,
)
from widemargin.gram.table import Table
from widemargin.machines.fingerprint import digest
from widemargin.machines.formulations import hinge, squared, tube
from widemargin.machines.joint import linear_crammer_singer
from widemargin.runtime.arrays import Data, Flags, Indices, Matrix, Vector
from widemargin.runtime.parameters import (
    FLAG,
    NOT_NEGATIVE,
    POSITIVE,
    ParameterError,
    Rule,
    check_parameters,
    one_of,
)
from widemargin.runtime.team import Team
from widemargin.solvers import Dual, Settings, Status
from widemargin.solvers.linear import LinearSolution, solve_linear, solve_sparse

CHUNK_VALUES = 2**18
"""Values that a prediction converts to float64 at a time."""

WORTH_THREADS = 5e4
"""Cycles in a pass over the rows, below which threads would only queue for the GIL."""


@dataclass(kw_only=True, eq=False, repr=False)
class LinearEstimator(Controlled):
    """f(x) = ⟨coef_, x⟩ + intercept_, where the intercept is the weight of a constant feature."""

    C: float = 1.0
    tol: float = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float = 1.0
    dual: bool | str = "auto"
    max_iter: int = 1000
    random_state: Any = None

    _rules: ClassVar[dict[str, Rule]] = {
        **Controlled._rules,
        "C": POSITIVE,
        "fit_intercept": FLAG,
        "intercept_scaling": POSITIVE,
        "dual": one_of("auto") | FLAG,
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _begin(self) -> None:
        """Check the parameters, and forget the last fit."""
        check_parameters(self, self._rules)
        last = self.__dict__.pop("coef_", None), self.__dict__.pop("intercept_", None)
        self._earlier: tuple[Any, Any] = last if self.warm_start else (None, None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    @property
    def _constant(self) -> float:
        return float(self.intercept_scaling) if self.fit_intercept else 0.0

    def _solve(self, table: Table, dual: Dual, settings: Settings, machine: int) -> LinearSolution:
        guess, last = None, getattr(self, "_last", None)
        if self.warm_start and last and machine < last[0].shape[0]:
            known = last[0][[machine]].toarray()[0] * min(self.C / last[1], 1)
            guess = np.pad(known, (0, table.members[-1] + 1))[table.members]
        return solve_linear(table, dual, settings, self._constant**2, guess)

    def _train(
        self,
        X: Data,
        kept: Indices,
        count: int,
        solve: Callable[[Table, Settings, int], LinearSolution],
    ) -> Sequence[LinearSolution]:
        """Solve `count` machines on the rows `kept`."""
        settings = self._settings(len(kept))
        with Team(self.n_jobs) as team, self._progress(count) as progress:
            table = Table.of(X, team).take(kept)

            def one(machine: int) -> LinearSolution:
                return solve(table, replace(settings, watch=progress.watcher(1)), machine)

            return team.map(
                one, range(count), None if len(table) * table.cost > WORTH_THREADS else 1
            )

    def _record(self, found: Sequence[LinearSolution], kept: Indices) -> None:
        # In this order, sparse rows meet its transpose without a copy.
        self.coef_: Any = np.array([machine.weights for machine in found], order="F")
        self.intercept_: Any = 0.0 - np.array([machine.levels[0] for machine in found])
        self.duality_gap_ = np.array([machine.gap for machine in found])
        self.n_iter_ = max(machine.steps for machine in found)
        self._last = None
        del self._earlier
        if self.warm_start and len(found[0].beta):
            table = csr_matrix(np.array([machine.beta for machine in found]))
            self._last = (
                csr_matrix(
                    (table.data, kept[table.indices], table.indptr), (len(found), kept[-1] + 1)
                ),
                self.C,
            )
        worst = max(found, key=lambda machine: (machine.status is not Status.OPTIMAL, machine.gap))
        self._report(worst.status, worst.gap, f"{self.n_iter_} steps")

    def _machine_outputs(self, X: Any) -> Matrix:
        """A line of outputs for each machine."""
        return np.atleast_2d(self._outputs(X).T)

    def _outputs(self, X: Any) -> Matrix:
        if not hasattr(self, "coef_"):
            check_is_fitted(self)
        X, weights = check_rows(self, X, reset=False), self.coef_.T
        if issparse(X) or (X.dtype == float and not issparse(weights)):
            product = X @ weights
        else:  # the product would convert all of X at once
            step = CHUNK_VALUES // X.shape[1] + 1
            product = np.concatenate([X[at : at + step] @ weights for at in range(0, len(X), step)])
        return np.asarray((product.toarray() if issparse(product) else product) + self.intercept_)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearSVC(ClassifierMixin, LinearEstimator):  # type: ignore[misc]
    """Linear classification: minimise |w|²/2 + C · Σ max(0, 1 - yᵢ f(xᵢ))².

    As in LIBLINEAR, the intercept is one more weight, and is penalised. `SVC(kernel="linear")` is
    as fast, and leaves it free.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" puts |w|₁ in the place of |w|²/2, which zeroes weights. It needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        Whether each slack is squared.
    C : float, default=1.0
        The price of slack.
    tol : float, default=1e-4
        The most that is left of the optimality conditions' violation and of the relative gap.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        A machine for each class, or one joint problem, which ignores `penalty` and `loss`.
    fit_intercept : bool, default=True
        Whether there is an intercept.
    intercept_scaling : float, default=1.0
        The value of the constant feature. A larger one penalises the intercept less.
    max_iter : int, default=1000
        The most steps, or -1 for no limit. A step is a round of Newton's method, or a doubling of
        the passes of coordinate descent.
    dual, random_state
        Accepted for scikit-learn's sake. The method chooses itself, and is deterministic.
    class_weight, verbose, max_time, warm_start, n_jobs
        As in `SVC`.

    Attributes
    ----------
    coef_, intercept_, classes_, n_iter_
        As in scikit-learn.
    duality_gap_ : ndarray of shape (n_machines,)
        (primal - dual) / primal.

    Examples
    --------
    >>> LinearSVC(loss="hinge").fit([[-1], [1]], ["no", "yes"]).coef_.round(6)
    array([[1.]])
    """

    penalty: str = field(default="l2", kw_only=False)
    loss: str = field(default="squared_hinge", kw_only=False)
    multi_class: str = "ovr"
    class_weight: Mapping[Any, float] | str | None = None

    _rules: ClassVar[dict[str, Rule]] = {
        **LinearEstimator._rules,
        "penalty": one_of("l2", "l1"),
        "loss": one_of("squared_hinge", "hinge"),
        "multi_class": one_of("ovr", "crammer_singer"),
        "class_weight": CLASS_WEIGHT,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` and labels `y`. A row of weight k counts as k copies of it."""
        self._begin()
        if (self.penalty, self.loss, self.multi_class) == ("l1", "hinge", "ovr"):
            raise ParameterError(
                "Unsupported set of arguments: penalty='l1' needs loss='squared_hinge'."
            )
        X = check_rows(self, X, reset=True)
        classes, labels, weights, factors, present = check_classes(
            self, y, sample_weight, X.shape[0]
        )
        kept = (weights * factors[labels]).nonzero()[0]
        self._digest = digest(X, labels, weights)
        labels, costs = labels[kept], self.C * weights[kept]
        positives = np.array([1]) if len(classes) == 2 else present.nonzero()[0]

        def solve(table: Table, settings: Settings, machine: int) -> LinearSolution:
            own = labels == positives[machine]
            # As in LIBLINEAR, among many classes a class's weight applies only in its own machine.
            shares = factors[labels] if len(classes) == 2 else np.where(own, factors[labels], 1)
            signs = 2.0 * own - 1
            if self.penalty == "l1":
                guess = self._last_weights(positives[machine], table.width)
                return solve_sparse(table, signs, costs * shares, self._constant, settings, guess)
            dual = hinge(signs, costs * shares)
            return self._solve(
                table, dual if self.loss == "hinge" else squared(dual), settings, machine
            )

        if self.multi_class == "ovr":
            found = self._train(X, kept, len(positives), solve)
        else:
            found = self._jointly(X[kept], labels, costs * factors[labels], present)
        self.classes_, self.class_weight_, self._present = classes, factors, present
        self._record(found, kept)
        if not present.all():
            coef, intercept = np.zeros((len(classes), X.shape[1])), np.full(len(classes), -1.0)
            coef[present], intercept[present] = self.coef_, self.intercept_
            self.coef_, self.intercept_ = coef, intercept
        return self

    def _jointly(
        self, X: Data, labels: Indices, costs: Vector, present: Flags
    ) -> list[LinearSolution]:
        columns = [
            self._last_weights(label, X.shape[1]) for label in np.flatnonzero(present).tolist()
        ]
        guess = None if len(present) == 2 or columns[0] is None else np.array(columns).T
        with Team(self.n_jobs) as team, self._progress(1) as progress:
            settings = replace(self._settings(len(labels)), watch=progress.watcher(1))
            found = linear_crammer_singer(X, labels, costs, self._constant, settings, team, guess)
        if len(present) > 2:
            return found
        return [replace(found[1], weights=2 * found[1].weights, levels=2 * found[1].levels)]

    def _last_weights(self, positive: int, width: int) -> Vector | None:
        coef, intercept = self._earlier
        if not isinstance(coef, np.ndarray):
            return None
        row = min(positive, len(coef) - 1)
        guess = np.append(
            coef[row], self._constant and np.resize(intercept, len(coef))[row] / self._constant
        )
        return guess if len(guess) == width + 1 else None

    def decision_function(self, X: Any) -> Matrix:
        """For two classes, f(x), which is positive in favour of `classes_[1]`.

        For more, a score for each class.
        """
        scores = self._outputs(X)
        present = getattr(self, "_present", np.ones(1, bool))  # coef_ may have been set by hand
        if not present.all():
            scores[:, ~present] = scores[:, present].min(axis=1, keepdims=True) - 1
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        scores = self.decision_function(X)
        return np.asarray(
            self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else 1 * (scores > 0)]
        )

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix."""
        check_is_fitted(self, "coef_")
        self.coef_ = csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array."""
        self.coef_ = self.sparsify().coef_.toarray()
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class LinearSVR(RegressorMixin, LinearEstimator):  # type: ignore[misc]
    """Linear regression: minimise |w|²/2 + C · Σ max(0, |yᵢ - f(xᵢ)| - epsilon).

    Parameters
    ----------
    epsilon : float, default=0.0
        The tube's half-width, in the target's units.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        Whether each slack is squared.
    C, tol, fit_intercept, intercept_scaling, dual, max_iter, random_state
        As in `LinearSVC`, which also explains the other parameters and the attributes.

    Examples
    --------
    >>> LinearSVR(C=100).fit([[0], [1], [2]], [0, 1, 2]).predict([[4]]).round(6)
    array([4.])
    """

    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"

    _rules: ClassVar[dict[str, Rule]] = {
        **LinearEstimator._rules,
        "epsilon": NOT_NEGATIVE,
        "loss": one_of("epsilon_insensitive", "squared_epsilon_insensitive"),
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` and targets `y`. A row of weight k counts as k copies of it."""
        self._begin()
        X = check_rows(self, X, reset=True)
        targets, weights = (
            check_targets(self, y, X.shape[0]),
            check_weights(sample_weight, X.shape[0]),
        )
        kept = weights.nonzero()[0]
        self._digest = digest(X, targets, weights)
        dual = tube(targets[kept], self.C * weights[kept], self.epsilon)
        dual = dual if self.loss == "epsilon_insensitive" else squared(dual)
        self._record(
            self._train(
                X, kept, 1, lambda table, settings, _: self._solve(table, dual, settings, 0)
            ),
            kept,
        )
        self.coef_ = self.coef_[0]
        return self

    def predict(self, X: Any) -> Vector:
        """f(x) for each row."""
        return self._outputs(X)
