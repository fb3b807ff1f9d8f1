"""Scores from outputs that are known already."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring

from widemargin.machines.multiclass import Scheme
from widemargin.runtime.arrays import Matrix, Vector
from widemargin.runtime.parameters import ParameterError


@dataclass(eq=False, repr=False)
class _RecordedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a fold's model before a scorer, which asks only about the test rows."""

    values: Matrix
    scheme: Scheme
    classes_: Any
    break_ties: bool

    def predict(self, X: Any) -> Any:
        return self.classes_[self.scheme.winners(self.values, self.break_ties)]

    def decision_function(self, X: Any) -> Matrix:
        return self.scheme.scores(self.values)


@dataclass(eq=False, repr=False)
class _RecordedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    values: Matrix

    def predict(self, X: Any) -> Vector:
        return np.asarray(self.values[0])


class Scorer:
    """Any scikit-learn `scoring` with one metric."""

    def __init__(self, model: Any, scoring: Any) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ParameterError(
                f"scoring must be one name or one scorer. Got {scoring!r} instead."
            )
        self._scorer: Callable[..., float] = check_scoring(model, scoring)
        self._name, self._break_ties = scoring, getattr(model, "break_ties", True)
        asks = np.atleast_1d(
            getattr(self._scorer, "_response_method", "anything" if scoring else "predict")
        )
        self.needs_model = not {"predict", "decision_function"} & set(asks.tolist())
        """Whether it may ask for more than the machines' outputs give."""
        if (
            self.needs_model
            and "predict_proba" in asks
            and not getattr(model, "probability", False)
        ):
            raise ParameterError(f"scoring={scoring!r} needs probability=True.")

    def of_model(self, model: Any, X: Any, y: Any, weights: Vector | None) -> float:
        """The score of a fitted model."""
        if self._name is None:
            return float(model.score(X, y, weights))
        weighted = weights is not None and getattr(self._scorer, "_accept_sample_weight", bool)()
        return float(self._scorer(model, X, y, **({"sample_weight": weights} if weighted else {})))

    def of_outputs(
        self,
        outputs: Matrix,
        scheme: Scheme | None,
        classes: Any,
        targets: Any,
        weights: Vector | None,
    ) -> Vector:
        """The score of each outputs[k, machine, row]. Usual ones skip scikit-learn's checks."""
        blank = np.empty((len(targets), 0))
        if scheme is None:
            spread = np.average(
                (targets - np.average(targets, weights=weights)) ** 2, weights=weights
            )
            if self._name in (None, "r2", "neg_mean_squared_error") and spread > 0:
                errors = np.average((outputs[:, 0] - targets) ** 2, axis=1, weights=weights)
                return np.asarray(
                    -errors if self._name == "neg_mean_squared_error" else 1 - errors / spread
                )
            return np.array(
                [
                    self.of_model(_RecordedRegressor(values), blank, targets, weights)
                    for values in outputs
                ]
            )
        if self._name in (None, "accuracy"):
            winners = np.array([scheme.winners(values, self._break_ties) for values in outputs])
            return np.asarray(np.average(winners == targets, axis=1, weights=weights))
        models = (
            _RecordedClassifier(values, scheme, classes, self._break_ties) for values in outputs
        )
        return np.array(
            [self.of_model(model, blank, classes[targets], weights) for model in models]
        )
