"""One model for each C, each started from the last."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin.runtime.arrays import Matrix, Vector
from widemargin.runtime.parameters import ParameterError


@dataclass(frozen=True)
class RegularizationPath:
    """Fitted `estimators`, in the order of `Cs`."""

    Cs: Vector
    estimators: list[Any]

    def gather(self, attribute: str) -> Matrix:
        """A fitted attribute such as "coef_", "margin_" or "n_support_", with a row for each C."""
        return np.array([getattr(estimator, attribute) for estimator in self.estimators])

    def scores(self, X: Any, y: Any) -> Vector:
        """Each model's score on these rows."""
        return np.array([estimator.score(X, y) for estimator in self.estimators])


def regularization_path(
    estimator: Any, X: Any, y: Any = None, Cs: Any = None, *, sample_weight: Any = None
) -> RegularizationPath:
    """Fit any of this package's estimators that has a C at each of `Cs`.

    By default they are 11 values from 0.01 to 1,000.

    >>> from widemargin import SVC
    >>> path = regularization_path(SVC(kernel="linear"), [[0], [2], [3]], [0, 1, 1], [0.25, 1])
    >>> path.gather("coef_").ravel()
    array([0.5, 1. ])
    """
    if not {"C", "warm_start"} <= estimator.get_params().keys():
        raise ParameterError(f"{type(estimator).__name__} has no C to follow.")
    Cs = np.geomspace(1e-2, 1e3, 11) if Cs is None else np.asarray(Cs, float)
    if Cs.ndim != 1 or not len(Cs) or not (Cs > 0).all():
        raise ParameterError(f"Cs must be a list of numbers above 0. Got {Cs!r} instead.")
    model, fitted = clone(estimator).set_params(warm_start=True), {}
    for C in np.unique(Cs).tolist():
        # A fit replaces its arrays and never writes into them, so a shallow copy keeps this one.
        fitted[C] = copy.copy(model.set_params(C=C).fit(X, y, sample_weight))
        fitted[C].warm_start = estimator.warm_start
    return RegularizationPath(Cs, [fitted[C] for C in Cs.tolist()])
