"""Each machine's dual problem. A row's cost is C times its weight."""

import numpy as np

from widemargin.runtime.arrays import Vector
from widemargin.solvers import Dual


def hinge(signs: Vector, costs: Vector) -> Dual:
    """The soft margin: minimise |w|²/2 + Σ costᵢ · max(0, 1 - signᵢ f(xᵢ))."""
    reach = signs * costs
    return Dual(linear=-signs, lower=np.minimum(reach, 0), upper=np.maximum(reach, 0))


def tube(targets: Vector, costs: Vector, epsilon: float) -> Dual:
    """The soft tube: minimise |w|²/2 + Σ costᵢ · max(0, |targetᵢ - f(xᵢ)| - ε)."""
    return Dual(linear=-targets, lower=-costs, upper=costs, tube=epsilon)
