"""The state of some of a dual's variables, and how far they are from optimal.

A variable's *rise slope* is the objective's derivative as it moves up, and its *fall slope* the
derivative just below it; they are +∞ and -∞ where the box forbids the move. Moving one variable
up and another down keeps their group's sum, so a point is optimal exactly when, in each group, no
fall slope exceeds a rise slope. The *violation* is the largest such excess.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.runtime.arrays import Indices, Vector
from widemargin.runtime.jit import compiled, inlined
from widemargin.solvers.dual import Dual


class Variables(NamedTuple):
    """Coefficients, with the gradient of the smooth part of the objective, and their limits."""

    beta: Vector
    gradient: Vector
    lower: Vector
    upper: Vector
    groups: Indices
    group_count: int
    tube: float

    @classmethod
    def at_start(cls, dual: Dual) -> "Variables":
        """All the variables of `dual`, with the gradient yet to be filled in."""
        n, shape = len(dual.linear), dual.linear.shape
        beta = np.zeros(shape) if dual.start is None else dual.start.copy()
        groups = np.zeros(n, np.intp) if dual.groups is None else dual.groups
        count = 1 if dual.groups is None else int(groups.max()) + 1
        return cls(beta, np.empty(shape), dual.lower, dual.upper, groups, count, float(dual.tube))

    def take(self, which: NDArray[Any]) -> "Variables":
        """A copy of some of the variables."""
        beta, gradient, lower, upper, groups, count, tube = self
        return Variables(
            beta[which], gradient[which], lower[which], upper[which], groups[which], count, tube
        )


@inlined
def rise_offset(beta: float, upper: float, tube: float) -> float:
    """What the box and the tube add to the gradient to make the rise slope."""
    return (tube if beta >= 0 else -tube) if beta < upper else np.inf


@inlined
def fall_offset(beta: float, lower: float, tube: float) -> float:
    """What the box and the tube add to the gradient to make the fall slope."""
    return -rise_offset(-beta, -lower, tube)


@inlined
def ceiling(beta: float, upper: float, tube: float) -> float:
    """How high a variable can go before it meets its box, or the tube's kink at zero."""
    return min(upper, 0.0) if beta < 0 < tube else upper


@inlined
def floor(beta: float, lower: float, tube: float) -> float:
    """How low a variable can go before it meets its box, or the tube's kink at zero."""
    return 0.0 - ceiling(-beta, -lower, tube)


class Slopes(NamedTuple):
    """Each variable's two slopes, and each group's least rise slope and greatest fall slope."""

    rise: Vector
    fall: Vector
    low: Vector
    high: Vector
    violation: float


def slopes_of(variables: Variables) -> Slopes:
    """The slopes at the current point."""
    rise, fall = np.empty((2, len(variables.beta)))
    low, high = np.empty((2, variables.group_count))
    return Slopes(rise, fall, low, high, fill_slopes(variables, rise, fall, low, high))


@compiled
def fill_slopes(v: Variables, rise: Vector, fall: Vector, low: Vector, high: Vector) -> float:
    """`slopes_of` for compiled code. It returns the violation."""
    for t in range(len(rise)):
        rise[t] = v.gradient[t] + rise_offset(v.beta[t], v.upper[t], v.tube)
        fall[t] = v.gradient[t] + fall_offset(v.beta[t], v.lower[t], v.tube)
    violation = 0.0
    for group in range(v.group_count):
        least, greatest = np.inf, -np.inf
        for t in range(len(rise)):
            if rise[t] < least and v.groups[t] == group:
                least = rise[t]
            if fall[t] > greatest and v.groups[t] == group:
                greatest = fall[t]
        low[group], high[group] = least, greatest
        violation = max(violation, greatest - least)
    return violation
