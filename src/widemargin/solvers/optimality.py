"""The evidence about a point: its multipliers, its objective and its duality gap."""

import math

import numpy as np

from widemargin.runtime.arrays import Vector
from widemargin.runtime.jit import compiled, summing
from widemargin.solvers.variables import Slopes, Variables

EPSILON = float(np.finfo(float).eps)

_NO_RIDGE = np.empty(0)


def levels_of(v: Variables, slopes: Slopes) -> Vector:
    """Each group's multiplier: the mean slope of its free variables.

    With none free, any value from `high` to `low` is optimal, and it is the middle one.
    """
    levels = np.zeros(v.group_count)
    fill_levels(v, slopes, levels)
    return levels


@compiled
def fill_levels(v: Variables, slopes: Slopes, levels: Vector) -> None:
    """`levels_of` for compiled code."""
    for group in range(len(levels)):
        total, count = 0.0, 0
        for t in range(len(v.beta)):
            if slopes.rise[t] == slopes.fall[t] and v.groups[t] == group:
                total, count = total + slopes.rise[t], count + 1
        if count == 0:
            for end in slopes.low[group], slopes.high[group]:
                if math.isfinite(end):
                    total, count = total + end, count + 1
        levels[group] = total / max(count, 1)


@compiled
def objective_of(v: Variables, linear: Vector) -> float:
    """The value of the dual's minimand."""
    total = 0.0
    for t, beta in enumerate(v.beta):
        total += beta * (v.gradient[t] + linear[t]) / 2 + v.tube * abs(beta)
    return total


def duality_gap(v: Variables, levels: Vector, ridge: Vector | None) -> float:
    """Primal minus dual objective: what the variables could gain alone, with the sums priced in.

    An infinite box stands for a hard constraint. The primal then pays for its worst breach at
    the rate 2·|β|₁, which is twice what it costs, to first order, to mend.
    """
    return gap_with(v, levels, _NO_RIDGE if ridge is None else ridge)


@compiled
def gap_with(v: Variables, levels: Vector, ridge: Vector) -> float:
    """`duality_gap` for compiled code, where an empty `ridge` means none."""
    gap = breach = mass = 0.0
    for t, beta in enumerate(v.beta):
        bend = ridge[t] if len(ridge) else 0.0
        slope = v.gradient[t] - levels[v.groups[t]] - bend * beta
        pull = abs(slope) - v.tube
        room = (v.upper[t] if slope < 0 else -v.lower[t]) if pull > 0 else 0.0
        best = min(pull / bend, room) if bend > 0 and pull > 0 else room
        if best == np.inf:
            breach, best = max(breach, pull), 0.0
        gap += (
            beta * (slope + bend * beta / 2) + v.tube * abs(beta) + best * (pull - bend * best / 2)
        )
        mass += abs(beta)
    return max(gap + 2 * breach * mass, 0.0)


@summing
def noise_of(beta: Vector, diagonal: Vector, epsilon: float) -> float:
    """Roughly the rounding in Kβ, from the size of the terms that make it up."""
    squares = largest = 0.0
    for t in range(len(beta)):
        squares, largest = squares + beta[t] ** 2 * abs(diagonal[t]), max(largest, abs(diagonal[t]))
    return 4 * epsilon * math.sqrt(squares) * math.sqrt(largest)


@compiled
def tighten(violation: float, gap: float, tol: float) -> float:
    """The violation to aim for when the gap is above `tol`. The two fall about in step."""
    return violation * max(0.7 * tol / gap, 0.01)


@compiled
def relative(gap: float, objective: float) -> float:
    """A gap as a share of the larger of the two objectives."""
    return gap / max(abs(objective), abs(gap - objective)) if gap else 0.0
