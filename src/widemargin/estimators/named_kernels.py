"""From scikit-learn's `kernel`, `gamma`, `degree` and `coef0` to a Kernel."""

import math
from typing import Any

from widemargin.kernels import Gaussian, Kernel, Linear, Polynomial, Sigmoid
from widemargin.kernels.external import Precomputed, as_kernel
from widemargin.runtime.arrays import Data, Vector
from widemargin.runtime.parameters import FINITE, NOT_NEGATIVE, WHOLE, Rule, one_of
from widemargin.runtime.team import Team
from widemargin.tiles.moments import column_moments

KERNEL_PARAMETERS: dict[str, set[str]] = {
    "linear": set(),
    "poly": {"gamma", "degree", "coef0"},
    "rbf": {"gamma"},
    "sigmoid": {"gamma", "coef0"},
    "precomputed": set(),
}
"""The kernels that have a name, and which of an estimator's parameters each one reads."""

KERNEL_RULES = {
    "kernel": one_of(*KERNEL_PARAMETERS) | Rule("a callable", callable),
    "gamma": one_of("scale", "auto") | NOT_NEGATIVE,
    "degree": WHOLE,
    "coef0": FINITE,
}


def parameters_of(kernel: Any) -> set[str]:
    """Those of the estimator that this `kernel` reads. An object has its own, and reads none."""
    return KERNEL_PARAMETERS.get(kernel, set()) if isinstance(kernel, str) else set()


def takes_gamma(kernel: Any) -> bool:
    """Whether this `kernel` reads the estimator's gamma."""
    return "gamma" in parameters_of(kernel)


def resolve_kernel(estimator: Any, X: Data, weights: Vector, team: Team) -> Kernel:
    """The kernel that the estimator's parameters name for these training rows."""
    kernel = estimator.kernel
    if callable(kernel):
        return as_kernel(kernel)
    if kernel in ("linear", "precomputed"):
        return Linear() if kernel == "linear" else Precomputed()
    gamma = estimator.gamma
    if gamma == "auto":
        gamma = 1 / X.shape[1]
    elif gamma == "scale":
        gamma = _scaled_gamma(X, weights, team, pooled=kernel != "rbf")
    if kernel == "rbf":
        return Gaussian(gamma)
    if kernel == "poly":
        return Polynomial(estimator.degree, gamma, estimator.coef0)
    return Sigmoid(gamma, estimator.coef0)


def _scaled_gamma(X: Data, weights: Vector, team: Team, *, pooled: bool) -> float:
    """1 / (features · variance).

    Distances ignore each column's offset, so for them the variance is the mean of the columns'
    own. Inner products do not, and for them all values are `pooled`.
    """
    means, variances = column_moments(X, weights, team)
    total = float(variances.sum() + (means.var() * len(means) if pooled else 0))
    if not math.isfinite(total):
        raise ValueError("The variance of X overflows float64. Scale the features.")
    return 1 / total if total else 1.0
