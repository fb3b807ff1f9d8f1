"""The scikit-learn interface. An estimator checks input and shows attributes; no more."""

from widemargin.estimators.classification import SVC, NuSVC
from widemargin.estimators.least_squares import LSSVC, LSSVR
from widemargin.estimators.linear import LinearSVC, LinearSVR
from widemargin.estimators.outliers import SVDD, OneClassSVM
from widemargin.estimators.regression import SVR, NuSVR
from widemargin.estimators.virtual import VirtualSVC, image_shifts

__all__ = [
    "LSSVC",
    "LSSVR",
    "SVC",
    "SVDD",
    "SVR",
    "LinearSVC",
    "LinearSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "VirtualSVC",
    "image_shifts",
]
