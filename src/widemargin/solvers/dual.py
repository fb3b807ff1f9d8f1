"""What a solver is given, and what it returns."""

import math
import time
from dataclasses import dataclass
from enum import Enum

import numpy as np

from widemargin.runtime.arrays import Indices, Precision, Vector
from widemargin.runtime.progress import Watcher


@dataclass(frozen=True)
class Dual:
    """One problem in the signed coefficients β of f(x) = Σ βᵢ k(xᵢ, x) + b.

        minimise    βᵀ(K + diag(ridge))β / 2 + linearᵀβ + tube·|β|₁
        subject to  lower ≤ β ≤ upper, with the sum of β over each group as in `start`

    By default there is no ridge, there is one group, and β starts at 0.
    """

    linear: Vector
    lower: Vector
    upper: Vector
    tube: float = 0.0
    ridge: Vector | None = None
    groups: Indices | None = None
    start: Vector | None = None
    start_product: Vector | None = None
    """K @ start, if it is known already."""
    free_scale: bool = False
    """Whether the answer is to be rescaled, so that the two groups' levels lie 2 apart."""

    @property
    def hard(self) -> bool:
        """Whether nothing but the kernel holds β back, so that there may be no minimum."""
        return (
            (self.ridge is None or not self.ridge.any())
            and self.lower.min() == -np.inf
            and self.upper.max() == np.inf
        )


@dataclass(frozen=True)
class Settings:
    """When to stop, and whether to set aside variables that look settled."""

    tol: float = 1e-3
    """The most that is left of both the optimality conditions' violation and the relative gap."""
    max_steps: int = 2**62
    shrinking: bool = True
    polish: float = 1.0
    """The most that is left of the first violation."""
    leniency: float = 1.0
    """The factor on `tol` for the gap, where only the outputs are wanted and no proof."""
    deadline: float = math.inf
    """When to stop, by the monotonic clock."""
    watch: Watcher | None = None

    def interruption(self, steps: float, *misses: float) -> "Status | None":
        """Report the violation or gap that is left, and return any limit that is reached."""
        if self.watch:
            self.watch(max(misses) / self.tol)
        if steps >= self.max_steps:
            return Status.STEP_LIMIT
        return Status.TIME_LIMIT if time.monotonic() > self.deadline else None

    def verdict(self, gap: float, steps: float, *, rigour: float = 1.0) -> "Status | None":
        """For a solve that is judged by its gap alone, with a limit `rigour` times as tight."""
        if gap * rigour <= min(self.tol, self.polish):
            return Status.OPTIMAL
        return self.interruption(steps, gap)

    def stalled(self, gap: float) -> "Status":
        """The status of a solve that rounding has brought to a halt."""
        return Status.OPTIMAL if gap <= self.tol else Status.PRECISION


class Status(Enum):
    """Why a solve ended. The value completes the sentence "The fit stopped because ..."."""

    OPTIMAL = "it reached the optimum"
    STEP_LIMIT = "it reached max_iter. Raise max_iter, or set it to -1"
    TIME_LIMIT = "it reached max_time. Raise max_time, or set it to None"
    PRECISION = (
        "float64 cannot resolve this problem any further. Scale the data, or regularise more"
    )
    UNBOUNDED = "the coefficients grow without limit"
    NO_MARGIN = "this nu leaves no margin between the classes, so the model is arbitrary. Raise nu"

    @property
    def interrupted(self) -> bool:
        """Whether the solve could have gone on."""
        return self in (Status.STEP_LIMIT, Status.TIME_LIMIT)


@dataclass(frozen=True)
class Solution:
    """The coefficients that a solve ended with, and the evidence about them."""

    beta: Vector
    product: Vector
    """Kβ: the fitted function on the training rows, less its intercept."""
    levels: Vector
    """For each group, the slope that its free variables share: its sum's multiplier."""
    gap: float
    """(primal - dual) / primal."""
    steps: int
    status: Status
    precision: Precision
    """The precision of kernel values that these coefficients need."""
