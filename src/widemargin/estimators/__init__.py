"""The scikit-learn interface. An estimator checks input and shows attributes; no more."""

from widemargin.estimators.classification import SVC
from widemargin.estimators.regression import SVR

__all__ = ["SVC", "SVR"]
