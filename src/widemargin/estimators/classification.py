"""Support vector classification."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.inputs import check_labels, check_weights, class_factors
from widemargin.gram import GramView
from widemargin.machines.formulations import hinge
from widemargin.machines.multiclass import SCHEMES, Binary
from widemargin.machines.training import Machine, train
from widemargin.runtime.arrays import Data, Vector
from widemargin.runtime.parameters import FLAG, POSITIVE, Rule, one_of


class SVC(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """Support vector classification: minimise |w|²/2 + C · Σ max(0, 1 - yᵢ f(xᵢ)).

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. A larger C fits the training rows more closely.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"}, Kernel or callable, default="rbf"
        A callable takes two blocks of rows, and returns the matrix between them.
    degree : int, default=3
        The degree of "poly".
    gamma : {"scale", "auto"} or float, default="scale"
        The coefficient of "rbf", "poly" and "sigmoid". "scale" is 1 / (features · variance), and
        "auto" is 1 / features.
    coef0 : float, default=0.0
        The constant in "poly" and "sigmoid".
    shrinking : bool, default=True
        Whether to set aside rows that look settled. They are checked again before the end.
    tol : float, default=1e-3
        The fit ends when neither the optimality conditions' violation nor the relative duality
        gap exceeds this.
    cache_size : float, optional
        MB for kernel values. By default a quarter of the free memory, and at most 2 GB.
    class_weight : dict or "balanced", optional
        A factor on C for each class. "balanced" gives all classes the same total weight.
    verbose : bool, default=False
        Whether to report on the fit.
    max_iter : int, default=-1
        The most solver steps for each machine, or -1 for no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class, or for each pair of classes.
    break_ties : bool, default=True
        Whether tied votes go to the larger summed margin, or, as in LIBSVM, to the first class.
    random_state : optional
        Accepted for scikit-learn's sake. A fit is deterministic.
    multiclass : {"ovo", "ovr"}, default="ovo"
        Train a machine for each pair of classes, or for each class against the rest.
    n_jobs : int, optional
        Threads; by default all usable cores. The result is the same for any count.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn. With `multiclass="ovr"`, `dual_coef_` has a row for each class.
    n_iter_ : ndarray of shape (n_machines,)
        Solver steps.
    duality_gap_ : ndarray of shape (n_machines,)
        (primal - dual) / primal, which bounds how far each objective is from its optimum. It is
        NaN for an indefinite kernel.
    kernel_ : Kernel
        The kernel that was fitted.

    Examples
    --------
    >>> model = SVC(kernel="linear", C=10).fit([[0], [2], [3]], ["no", "yes", "yes"])
    >>> model.coef_, model.intercept_
    (array([[1.]]), array([-1.]))
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **KernelEstimator._rules,
        "C": POSITIVE,
        "class_weight": one_of("balanced", None) | Rule("a dict", lambda v: isinstance(v, Mapping)),
        "decision_function_shape": one_of("ovr", "ovo"),
        "break_ties": FLAG,
        "multiclass": one_of(*SCHEMES),
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        random_state: Any = None,
        multiclass: str = "ovo",
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.multiclass = multiclass
        self.n_jobs = n_jobs

    def _train(self, gram: GramView, signs: Vector, weights: Vector) -> Machine:
        return train(gram, hinge(signs, self.C * weights), self._settings)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` and labels `y`. A row of weight k counts as k copies of it."""
        X = self._begin(X)
        classes, labels = check_labels(self, y, X.shape[0])
        weights = check_weights(sample_weight, len(labels))
        totals = np.bincount(labels, weights)
        factors = class_factors(self.class_weight, classes, totals)
        present = totals * factors > 0
        if (count := np.count_nonzero(present)) < 2:
            why = "" if len(classes) < 2 else " with weight above zero"
            raise ValueError(f"The number of classes has to be greater than one; got {count} class{why}.")
        scheme = (Binary if len(classes) == 2 else SCHEMES[self.multiclass])(present)
        costs = weights * factors[labels]
        kept = costs.nonzero()[0]
        used = labels[kept]
        order = used.argsort(kind="stable")
        self._fit(X, weights, kept, lambda gram: scheme.fit(gram, used, costs[kept], self._train), order)
        self.classes_, self.class_weight_ = classes, factors
        self._scheme, self._support_labels = scheme, labels[self._expansion.support]
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """For two classes, f(x), which is positive in favour of `classes_[1]`.

        For more, a column for each class or each pair, as `decision_function_shape` says.
        """
        read = "pairwise" if self.decision_function_shape == "ovo" else "scores"
        return np.asarray(self._evaluate(X, lambda values: getattr(self._scheme, read)(values)))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        winners = self._evaluate(X, lambda values: self._scheme.winners(values, self.break_ties))
        return np.asarray(self.classes_[winners])

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors in each class."""
        self._fitted  # noqa: B018 (raises if there is no fit)
        return np.bincount(self._support_labels, minlength=len(self.classes_)).astype(np.int32)

    @property
    def dual_coef_(self) -> Data:
        """The support vectors' coefficients, in scikit-learn's layout."""
        coefficients = self._fitted.coefficients
        return self._shown(self._scheme.dual_coef(coefficients, self._support_labels))
