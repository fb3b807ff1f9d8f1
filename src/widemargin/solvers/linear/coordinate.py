"""Dual coordinate descent with shrinking (Hsieh and others, 2008), for rows that are not centred.

A step is exact for one coefficient, and costs one row. The groups' sums, if they are fixed, are
met by the method of multipliers.
"""

import numpy as np

from widemargin.runtime.arrays import Indices, Vector
from widemargin.runtime.jit import compiled, shuffle
from widemargin.solvers.linear.point import Point, Problem
from widemargin.solvers.variables import Variables, fall_offset, rise_offset
from widemargin.solvers.warm import adapt
from widemargin.tiles.linear import add_row, expect_row, row_times
from widemargin.tiles.rows import Rows

STIFFNESS = 0.05
"""The pull toward the groups' sums, over the mean square norm. More slows the other directions."""

OVERSHOOT = 1.25
"""The factor on each exact step. Going a little further converges sooner."""

LEAST_BEND = 1e-30

GREATEST_WORK = 3e8
"""Cycles in one compiled call. More would keep Ctrl-C waiting."""


def descend(problem: Problem, point: Point, tol: float, passes: float) -> tuple[Point, float, bool]:
    """Return a better point, the passes' worth of rows visited, and whether it meets `tol`."""
    table, anchor, linear = problem.table, problem.anchor, problem.dual.linear
    beta, theta, n = point.beta.copy(), point.theta.copy(), len(table)
    v, lack = problem.start._replace(beta=beta), problem.sums - problem.group_sums(beta)
    stiffness = anchor
    if stiffness is None:  # small boxes allow only small sums, which then need more leverage
        stiffness = max(STIFFNESS * table.norms.mean(), 4 / (v.upper - v.lower).sum())
    limit = int(max(min(passes * n, GREATEST_WORK / table.cost), 2 * n))
    bias = theta[table.width :], lack, float(stiffness), anchor is None
    visits, solved = _descend(
        table.rows, table.members, v, linear, problem.ridge, theta[: table.width], *bias, tol, limit
    )
    if anchor is None:
        change = np.empty(n)
        adapt(v, linear, problem.start.beta, v.gradient - linear, change, False)
        theta[: table.width] += table.sum(change)
    return Point(beta, theta, float(theta[-1] / anchor) if anchor else 0.0), visits / n, solved


@compiled
def _descend(
    rows: Rows,
    members: Indices,
    v: Variables,
    linear: Vector,
    ridge: Vector,
    w: Vector,
    biases: Vector,
    lack: Vector,
    stiffness: float,
    constrained: bool,
    tol: float,
    limit: int,
) -> tuple[int, bool]:
    n = len(members)
    order, playing, visits, dice, settled = np.arange(n), n, 0, n, np.inf
    while visits < limit:
        dice, visits = shuffle(order[:playing], dice), visits + playing + 1
        worst, staying, complete = 0.0, 0, playing == n
        for place in range(playing):
            t = order[place]
            expect_row(rows, members[order[min(place + 2, playing - 1)]])
            beta, group = v.beta[t], v.groups[t]
            v.gradient[t] = row_times(rows, members[t], w) + linear[t] + ridge[t] * beta
            slope = v.gradient[t] + biases[group]
            up = -slope - rise_offset(beta, v.upper[t], v.tube)
            violation = max(up, slope + fall_offset(beta, v.lower[t], v.tube))
            if violation < -settled:
                continue
            order[place], order[staying] = order[staying], t
            worst, staying = max(worst, violation), staying + 1
            if violation > tol / 30:
                bend = max(rows.norms[members[t]] + stiffness + ridge[t], LEAST_BEND)
                bend /= OVERSHOOT
                pull = bend * beta - slope
                pull -= min(max(pull, -v.tube), v.tube)
                v.beta[t] = min(max(pull / bend, v.lower[t]), v.upper[t])
                add_row(rows, members[t], v.beta[t] - beta, w)
                biases[group] += stiffness * (v.beta[t] - beta)
                lack[group] -= v.beta[t] - beta
        for group in range(len(lack) if constrained else 0):
            biases[group] -= stiffness * lack[group]
            worst = max(worst, abs(lack[group]) * stiffness * (4 / STIFFNESS))
        if worst <= tol / 2 and complete:
            return visits, True
        playing, settled = (n, np.inf) if worst <= tol / 2 else (staying, worst)
    return visits, False
