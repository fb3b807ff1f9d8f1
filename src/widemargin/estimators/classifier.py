"""What all kernel classifiers share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from widemargin.estimators.attributes import by_machine
from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.inputs import CLASS_WEIGHT, check_classes
from widemargin.gram import Gram
from widemargin.machines.fingerprint import digest
from widemargin.machines.multiclass import Binary, OneVsOne, OneVsRest, Scheme
from widemargin.machines.probability import Calibration, assign_folds
from widemargin.machines.training import Formulation, Machines
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.parameters import FLAG, Rule, one_of


@dataclass(kw_only=True, eq=False, repr=False)
class KernelClassifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """A classifier whose machines are read by a Scheme."""

    class_weight: Mapping[Any, float] | str | None = None

    _rules: ClassVar[dict[str, Rule]] = {**KernelEstimator._rules, "class_weight": CLASS_WEIGHT}

    @property
    def _many_classes(self) -> type[Scheme]:
        return OneVsRest

    @abstractmethod
    def _train(self, gram: Gram, labels: Indices, weights: Vector) -> Sequence[Machines]:
        """The machines of `self._scheme`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` and labels `y`. A row of weight k counts as k copies of it."""
        X = self._begin(X)
        classes, labels, weights, factors, present = check_classes(
            self, y, sample_weight, X.shape[0]
        )
        self.classes_, self.class_weight_ = classes, factors
        self._scheme = (Binary if len(classes) == 2 else self._many_classes)(present)
        shares = weights * factors[labels]
        kept = shares.nonzero()[0]
        used = labels[kept]

        def train(gram: Gram) -> Sequence[Machines]:
            return self._train(gram, used, shares[kept])

        fit = self._solve(
            X, weights, kept, train, self._scheme.constants, used.argsort(kind="stable")
        )
        self._digest = digest(X, labels, weights)
        self._fit, self._support_labels = fit, labels[fit.expansion.support]
        return self

    def decision_function(self, X: Any) -> Matrix:
        """For two classes, f(x), which is positive in favour of `classes_[1]`.

        For more, a score for each class.
        """
        return np.asarray(self._evaluate(X, self._decisions))

    def _decisions(self, values: Matrix) -> Matrix:
        return self._scheme.scores(values)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        winners = self._evaluate(X, self._winners)
        return np.asarray(self.classes_[winners])

    def _winners(self, values: Matrix) -> Indices:
        return self._scheme.winners(values, True)

    def distance_to_boundary(self, X: Any) -> Matrix:
        """|f(x)| / |w|, in the kernel's feature space. Several machines have a column each."""
        with np.errstate(divide="ignore"):
            inverse = 1 / self._fitted.norms[:, np.newaxis]
        return np.asarray(self._evaluate(X, lambda values: by_machine(np.abs(values) * inverse)))

    @property
    def n_iter_(self) -> Indices:
        """The solver's steps for each machine."""
        return self._fitted.steps

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors in each class."""
        self._fitted  # noqa: B018 (raises if there is no fit)
        return np.bincount(self._support_labels, minlength=len(self.classes_)).astype(np.int32)

    @property
    def dual_coef_(self) -> Data:
        """The support vectors' coefficients, in scikit-learn's layout."""
        coefficients = self._fitted.expansion.coefficients
        if self._fit.approximate:  # any landmark may count in any machine
            return self._shown(coefficients.toarray())
        return self._shown(self._scheme.dual_coef(coefficients, self._support_labels))


def _gives_probabilities(model: "MarginClassifier") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(kw_only=True, eq=False, repr=False)
class MarginClassifier(KernelClassifier):
    """A classifier with support vectors, a choice of schemes, and probabilities."""

    probability: bool = False
    multiclass: str = "ovo"
    decision_function_shape: str = "ovr"
    break_ties: bool = True
    random_state: Any = None

    _rules: ClassVar[dict[str, Rule]] = {
        **KernelClassifier._rules,
        "probability": FLAG,
        "decision_function_shape": one_of("ovr", "ovo"),
        "break_ties": FLAG,
    }
    _schemes: ClassVar[dict[str, type[Scheme]]] = {"ovo": OneVsOne}

    @property
    def _many_classes(self) -> type[Scheme]:
        return self._schemes[self.multiclass]

    @abstractmethod
    def _formulation(self) -> Formulation:
        """The duals for signs and weights."""

    def _train(self, gram: Gram, labels: Indices, weights: Vector) -> Sequence[Machines]:
        folds = assign_folds(gram.kernel, gram.X, labels, weights) if self.probability else None
        trainer = self._trainer(self._formulation(), folds)
        machines = self._scheme.fit(gram, labels, weights, trainer)
        self._calibration = None
        if self.probability:
            duels = self._scheme.held_out_duels(machines, labels)
            self._calibration = Calibration.fit(duels, len(self.classes_), gram.team)
        return machines

    def _decisions(self, values: Matrix) -> Matrix:
        if self.decision_function_shape == "ovo" and len(values) > 1:
            return self._scheme.duels(values).T
        return self._scheme.scores(values)

    def _winners(self, values: Matrix) -> Indices:
        if self.probability and self._calibration:
            return np.asarray(self._probabilities(values).argmax(axis=1))
        return self._scheme.winners(values, self.break_ties)

    def _probabilities(self, values: Matrix) -> Matrix:
        if self._calibration is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._calibration.probabilities(self._scheme.duels(values), self._scheme.present)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Matrix:
        """The probability of each of `classes_`. `predict` returns the most probable."""
        return np.asarray(self._evaluate(X, self._probabilities))

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Matrix:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    @property
    def probA_(self) -> Vector:
        """For each pair of classes i < j, LIBSVM's A in P(i | i or j) = 1 / (1 + exp(A·f + B))."""
        return -self._calibration.slopes if self._fitted and self._calibration else np.empty(0)

    @property
    def probB_(self) -> Vector:
        """For each pair of classes, LIBSVM's B."""
        return -self._calibration.shifts if self._fitted and self._calibration else np.empty(0)
