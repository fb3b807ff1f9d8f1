"""Dual coordinate descent with shrinking (Hsieh and others, 2008), for rows that are not centred.

A step is exact for one coefficient, and costs one row. The groups' sums, if they are fixed, are
met by the method of multipliers. Between passes the point leaps on along its last move, with
Nesterov's momentum, which starts again from nothing whenever the objective has risen.
"""

import numpy as np

from widemargin.runtime.arrays import Indices, Vector
from widemargin.runtime.jit import compiled, dot, inlined, shuffle, summing
from widemargin.solvers.linear.point import Point, Problem
from widemargin.solvers.variables import Variables, ceiling, fall_offset, floor, rise_offset
from widemargin.solvers.warm import adapt
from widemargin.tiles.linear import add_row, expect_row, row_times
from widemargin.tiles.rows import Rows

STIFFNESS = 0.05
"""The pull toward the groups' sums, over the mean square norm. More slows the other directions."""

INERTIA = 10
"""Leaps in a row by which the momentum reaches a half. Fewer would overshoot on easy problems."""

SLOW = 0.5
"""The share of its last gain that a pass must still make, for the momentum to be worth raising."""

LEAP_COST = 10
"""Cycles of a pass that must lie between two leaps, for each weight that a leap goes through."""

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
        table.rows,
        table.members,
        v,
        linear,
        problem.ridge,
        theta[: table.width],
        *bias,
        tol,
        limit,
        LEAP_COST * table.width / table.cost,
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
    interval: float,
) -> tuple[int, bool]:
    n = len(members)
    order, playing, visits, dice, settled = np.arange(n), n, 0, n, np.inf
    then, streak, leapt, reach = (v.beta.copy(), w.copy()), 0, 0, 0
    fall = np.inf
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
        reach = max(reach, playing)
        if visits - leapt > interval:
            moved = order[:reach]
            fall, last = -_rise(v, moved, linear, ridge, w, then, biases, stiffness), fall
            streak = streak + (fall > SLOW * last) if fall > 0 else 0
            _leap(
                rows,
                members,
                v,
                moved,
                w,
                then,
                streak / (streak + INERTIA),
                biases,
                lack,
                stiffness,
            )
            leapt, reach = visits, playing
        playing, settled = (n, np.inf) if worst <= tol / 2 else (staying, worst)
    return visits, False


@summing
def _rise(
    v: Variables,
    moved: Indices,
    linear: Vector,
    ridge: Vector,
    w: Vector,
    then: tuple[Vector, Vector],
    biases: Vector,
    stiffness: float,
) -> float:
    """The change in the objective since `then`, as differences, which keep their digits."""
    (old_beta, old_w), rise, totals = then, 0.0, np.zeros(len(biases))
    for k in range(len(w)):
        rise += (w[k] - old_w[k]) * (w[k] + old_w[k]) / 2
    for t in moved:
        new, old = v.beta[t], old_beta[t]
        slope = linear[t] + ridge[t] * (new + old) / 2 + biases[v.groups[t]]
        rise += (new - old) * slope + v.tube * (abs(new) - abs(old))
        totals[v.groups[t]] += new - old
    return rise - stiffness * dot(totals, totals) / 2


@inlined
def _leap(
    rows: Rows,
    members: Indices,
    v: Variables,
    moved: Indices,
    w: Vector,
    then: tuple[Vector, Vector],
    momentum: float,
    biases: Vector,
    lack: Vector,
    stiffness: float,
) -> None:
    """Repeat a share of the move since `then`. Only a coefficient that is stopped costs a row."""
    old_beta, old_w = then
    for k in range(len(w)):
        old_w[k], w[k] = w[k], w[k] + momentum * (w[k] - old_w[k])
    for t in moved:
        beta = v.beta[t]
        wanted, old_beta[t] = beta + momentum * (beta - old_beta[t]), beta
        if beta != 0:
            v.beta[t] = min(
                max(wanted, floor(beta, v.lower[t], v.tube)), ceiling(beta, v.upper[t], v.tube)
            )
        if v.beta[t] != wanted:
            add_row(rows, members[t], v.beta[t] - wanted, w)
        biases[v.groups[t]] += stiffness * (v.beta[t] - beta)
        lack[v.groups[t]] -= v.beta[t] - beta
