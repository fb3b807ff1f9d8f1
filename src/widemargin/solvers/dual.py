"""What a solver is given, and what it returns."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from widemargin.runtime.arrays import Precision, Vector


@dataclass(frozen=True)
class Dual:
    """One problem in the signed coefficients β of f(x) = Σ βᵢ k(xᵢ, x) + b.

        minimise    βᵀKβ / 2 + linearᵀβ + tube·|β|₁
        subject to  lower ≤ β ≤ upper, with the sum of β over each group as in `start`

    By default there is one group, and β starts at 0.
    """

    linear: Vector
    lower: Vector
    upper: Vector
    tube: float = 0.0
    groups: NDArray[np.int8] | None = None
    start: Vector | None = None


@dataclass(frozen=True)
class Settings:
    """When to stop, and whether to set aside variables that look settled."""

    tol: float = 1e-3
    """The most that is left of both the optimality conditions' violation and the relative gap."""
    max_steps: int | None = None
    shrinking: bool = True


class Status(Enum):
    """Why a solve ended. The value completes the sentence "The fit stopped because ..."."""

    OPTIMAL = "it reached the optimum"
    STEP_LIMIT = "it reached max_iter. Raise max_iter, or set it to -1"
    PRECISION = "float64 cannot resolve this problem any further. Scale the data, or lower C"


@dataclass(frozen=True)
class Solution:
    """The coefficients that a solve ended with, and the evidence about them."""

    beta: Vector
    gradient: Vector
    """Kβ + linear."""
    levels: Vector
    """For each group, the slope that its free variables share: its sum's multiplier."""
    gap: float
    """(primal - dual) / primal."""
    steps: int
    status: Status
    precision: Precision
    """The precision of kernel values that these coefficients need."""
