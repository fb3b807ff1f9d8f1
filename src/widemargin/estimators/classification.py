"""Support vector classification."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from widemargin.estimators.classifier import MarginClassifier
from widemargin.gram import Gram
from widemargin.machines.formulations import check_nu, costs_of, hinge, nu_margin, squared
from widemargin.machines.joint import CrammerSinger, Joint, WestonWatkins
from widemargin.machines.multiclass import Dag, OneVsOne, OneVsRest, Scheme
from widemargin.machines.training import Formulation, Machines
from widemargin.runtime.arrays import Indices, Vector
from widemargin.runtime.parameters import COST, SHARE, ParameterError, Rule, one_of

SEPARATE: dict[str, type[Scheme]] = {"ovo": OneVsOne, "dag": Dag, "ovr": OneVsRest}
SCHEMES = SEPARATE | {"crammer_singer": CrammerSinger, "weston_watkins": WestonWatkins}


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(MarginClassifier):
    """Support vector classification: minimise |w|²/2 + C · Σ max(0, 1 - yᵢ f(xᵢ)).

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. A larger C fits the training rows more closely. `np.inf` asks for a hard
        margin, and raises ValueError if there is none.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        Whether each slack is paid for as it is, or squared.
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
        Whether to show a progress bar, and a summary of the fit.
    max_iter : int, default=-1
        The most solver steps for each machine, or -1 for no limit.
    max_time : float, optional
        The most seconds for the fit. At either limit it keeps the best model so far, and warns.
    warm_start : bool, default=False
        Whether to start from the last fit, as after a change of C or with rows added at the end.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class, or for each pair of classes.
    break_ties : bool, default=True
        Whether tied votes go to the larger summed margin, or, as in LIBSVM, to the first class.
    random_state : optional
        Accepted for scikit-learn's sake. A fit is deterministic.
    multiclass : {"ovo", "dag", "ovr", "crammer_singer", "weston_watkins"}, default="ovo"
        For more than two classes: a machine for each pair, read by votes or by elimination; one
        for each class against the rest; or one of two problems that learn all classes jointly.
    probability : bool, default=False
        Whether to fit `predict_proba`. `predict` then returns the most probable class.
    n_jobs : int, optional
        Threads; by default all usable cores. The result is the same for any count.
    device : {"cuda", "dask"} or torch.device, optional
        Where kernel values are computed: on a GPU, or by the current Dask client's workers.
    n_landmarks : int, optional
        Approximate the kernel in the span of this many rows, which then stand as `support_`.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn. With a machine for each class, `dual_coef_` has a row for each.
    n_iter_ : ndarray of shape (n_machines,)
        Solver steps.
    duality_gap_ : ndarray of shape (n_machines,)
        (primal - dual) / primal, which bounds how far each objective is from its optimum. It is
        NaN for an indefinite kernel.
    margin_ : ndarray of shape (n_machines,)
        2 / |w|.
    slack_ : ndarray of shape (n_samples,) or (n_samples, n_machines)
        max(0, 1 - yᵢ f(xᵢ)) for each training row.
    free_support_, bounded_support_ : ndarray of shape (n_SV,) or (n_SV, n_machines)
        Which support vectors have a coefficient below its bound, and which at it.
    kernel_ : Kernel
        The kernel that was fitted.

    Examples
    --------
    >>> model = SVC(kernel="linear", C=10).fit([[0], [2], [3]], ["no", "yes", "yes"])
    >>> model.coef_, model.intercept_
    (array([[1.]]), array([-1.]))
    """

    C: float = 1.0
    loss: str = "hinge"

    _rules: ClassVar[dict[str, Rule]] = {
        **MarginClassifier._rules,
        "C": COST,
        "loss": one_of("hinge", "squared_hinge"),
        "multiclass": one_of(*SCHEMES),
    }
    _schemes: ClassVar[dict[str, type[Scheme]]] = SCHEMES
    _infeasible: ClassVar[str] = (
        "the classes are not separable with this kernel, or only by a margin too thin to find. "
        "Use a finite C."
    )

    @property
    def _origin_matters(self) -> bool:
        return self.multiclass == "crammer_singer"

    def _formulation(self) -> Formulation:
        C = self.C
        if self.loss == "hinge":
            return lambda signs, weights: hinge(signs, costs_of(C, weights))
        if issubclass(self._many_classes, Joint):
            raise ParameterError(f"multiclass={self.multiclass!r} takes only loss='hinge'.")
        return lambda signs, weights: squared(hinge(signs, costs_of(C, weights)))


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(MarginClassifier):
    """Support vector classification in which `nu` takes the place of C.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows is inside the margin, and at least this share are support
        vectors. It can be no more than twice the smaller class's share of each machine's rows.
    multiclass : {"ovo", "dag", "ovr"}, default="ovo"
        As in `SVC`, which also explains the other parameters and the attributes.

    Examples
    --------
    >>> NuSVC(nu=0.5, kernel="linear").fit([[0], [1], [3], [4]], [0, 0, 1, 1]).predict([[2.5]])
    array([1])
    """

    nu: float = 0.5

    _rules: ClassVar[dict[str, Rule]] = {
        **MarginClassifier._rules,
        "nu": SHARE,
        "multiclass": one_of(*SEPARATE),
    }
    _schemes: ClassVar[dict[str, type[Scheme]]] = SEPARATE

    def _formulation(self) -> Formulation:
        nu = self.nu
        return lambda signs, weights: nu_margin(signs, weights, nu)

    def _train(self, gram: Gram, labels: Indices, weights: Vector) -> Sequence[Machines]:
        totals = np.bincount(labels, weights, len(self.classes_))[self._scheme.present]
        rivals = totals.sum() - totals.min() if self.multiclass == "ovr" else totals.max()
        check_nu(self.nu, totals.min(), rivals, "Lower nu, or balance with class_weight.")
        return super()._train(gram, labels, weights)
