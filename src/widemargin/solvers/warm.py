"""From the solution of one problem to a feasible start for a similar one."""

import numpy as np

from widemargin.runtime.arrays import Vector
from widemargin.runtime.jit import compiled, inlined
from widemargin.solvers.variables import Variables, ceiling, fall_offset, floor, rise_offset


@inlined
def _stretch(v: Variables, linear: Vector) -> float:
    """The best factor of at least 1 on all of β that the boxes allow, as after a rise in C."""
    most, gain, bend = np.inf, 0.0, 0.0
    for t in range(len(v.beta)):
        beta = v.beta[t]
        if beta != 0 and v.lower[t] < v.upper[t]:
            most = min(most, (v.upper[t] if beta > 0 else v.lower[t]) / beta)
        gain -= linear[t] * beta + v.tube * abs(beta)
        bend += beta * (v.gradient[t] - linear[t])
    best = gain / bend if bend > 0 else 1.0
    # Going all the way keeps bounded variables bounded, which is worth some overshoot.
    return most if 1 < most < best * best else 1.0


@inlined
def _rebalance(v: Variables, group: int, lack: float, dust: float) -> None:
    """Add `lack` to a group's sum, through the variables for which that costs least.

    A remainder of `dust` is let go, since it would leave a variable free by a mere rounding.
    """
    while abs(lack) > dust:
        cheapest, price = -1, np.inf
        for t in range(len(v.beta)):
            if lack > 0:
                slope = v.gradient[t] + rise_offset(v.beta[t], v.upper[t], v.tube)
            else:
                slope = -v.gradient[t] - fall_offset(v.beta[t], v.lower[t], v.tube)
            if slope < price and v.groups[t] == group:
                cheapest, price = t, slope
        if cheapest < 0:
            return
        t, old = cheapest, v.beta[cheapest]
        end = ceiling(old, v.upper[t], v.tube) if lack > 0 else floor(old, v.lower[t], v.tube)
        v.beta[t] = end if abs(end - old) <= abs(lack) + dust else old + lack
        lack = (old + lack) - v.beta[t]


@compiled
def adapt(
    v: Variables, linear: Vector, start: Vector, product: Vector, change: Vector, stretch: bool
) -> None:
    """Move `v.beta` into its boxes, with the group sums of `start`. `product` is Kβ on entry.

    On return, Kβ = `product` + K @ `change`, and `change` has few nonzeros.
    """
    for t in range(len(change)):
        v.gradient[t] = product[t] + linear[t]
    factor = _stretch(v, linear) if stretch else 1.0
    for t in range(len(change)):
        product[t] *= factor
        change[t] = beta = factor * v.beta[t]
        near = 1e-12 * abs(beta)  # a stretch can miss the bound by a rounding
        if beta + near >= v.upper[t] or beta - near <= v.lower[t]:
            v.beta[t] = v.upper[t] if beta + near >= v.upper[t] else v.lower[t]
            if abs(v.beta[t] - beta) <= near:
                change[t] = v.beta[t]
        else:
            v.beta[t] = beta
    for group in range(v.group_count):
        lack = mass = 0.0
        for t in range(len(change)):
            if v.groups[t] == group:
                lack, mass = lack + (start[t] - v.beta[t]), mass + abs(v.beta[t])
        _rebalance(v, group, lack, 1e-13 * mass)
    for t in range(len(change)):
        change[t] = v.beta[t] - change[t]
