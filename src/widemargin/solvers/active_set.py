"""An active-set method on one block, for problems so badly conditioned that SMO crawls.

It keeps a *basis* of free variables at their joint optimum. Each step moves the worst other
variable while the basis follows, until that variable joins the basis or something meets a bound.
One *anchor* in each group absorbs the others' moves, which keeps the group's sum exact. The
Hessian in the remaining basic variables is RᵀR, and R is updated in O(basis²) a step. A direction
without curvature simply runs to a bound, so singular and indefinite kernels need no special case.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.jit import compiled, dot, inlined
from widemargin.runtime.lanes import item
from widemargin.solvers.variables import Variables, ceiling, fall_offset, floor, rise_offset

FLAT = 16 * np.finfo(float).eps
"""Curvature, relative to the kernel's values, that may be rounding alone."""

SPELL = 2e8
"""Effort times variables in one compiled call. More would keep Ctrl-C waiting."""

OPERATIONS_PER_ENTRY = 3
"""Multiply-adds here that take as long as one variable takes in an SMO step."""


@inlined
def _entering(v: Variables, basic: Indices, anchors: Indices, offsets: Vector) -> tuple[int, float]:
    """The variable whose slope is furthest on the wrong side of its anchor's, and by how much.

    The amount is positive if the variable should rise.
    """
    worst, pull = -1, 0.0
    for t in range(len(v.beta)):
        anchor = anchors[v.groups[t]]
        if anchor >= 0 and not basic[t]:
            slope = v.gradient[t] - v.gradient[anchor] - offsets[anchor]
            up = -slope - rise_offset(v.beta[t], v.upper[t], v.tube)
            down = slope + fall_offset(v.beta[t], v.lower[t], v.tube)
            if max(up, down) > abs(pull):
                worst, pull = t, up if up > down else -down
    return worst, pull


@inlined
def _fix_piece(v: Variables, t: int, rising: bool, pieces: Matrix) -> None:
    """Record the offset, bottom and top of the stretch on which `t` moves without a kink."""
    beta, lower, upper = v.beta[t], v.lower[t], v.upper[t]
    positive = beta > 0 or (beta == 0 and rising)
    inside = 1.0 if positive else -1.0
    pieces[0, t] = inside * v.tube
    pieces[1, t], pieces[2, t] = floor(inside, lower, v.tube), ceiling(inside, upper, v.tube)


@inlined
def _drop(R: Matrix, basis: Indices, size: int, place: int) -> None:
    """Delete one column of R, and make it triangular again by Givens rotations."""
    for r in range(size):
        for c in range(max(place, r - 1), size - 1):
            R[r, c] = R[r, c + 1]
    for r in range(place, size - 1):
        basis[r] = basis[r + 1]
        length = math.hypot(R[r, r], R[r + 1, r])
        cos, sin = R[r, r] / length, R[r + 1, r] / length
        above, below = R[r, r : size - 1], R[r + 1, r : size - 1]
        for c in range(len(above)):
            above[c], below[c] = cos * above[c] + sin * below[c], cos * below[c] - sin * above[c]


@inlined
def _solve(R: Matrix, size: int, column: Vector, moves: Vector) -> None:
    """column ← R⁻ᵀ column, and moves ← -R⁻¹ column."""
    for r in range(size):
        column[r] /= R[r, r]
        factor, row, rest = column[r], R[r, r + 1 : size], column[r + 1 : size]
        for c in range(len(row)):
            rest[c] -= factor * row[c]
    for r in range(size - 1, -1, -1):
        moves[r] = -(column[r] + dot(R[r, r + 1 : size], moves[r + 1 : size])) / R[r, r]


class _State(NamedTuple):
    """What one compiled call leaves for the next. `counts` is the basis's size, or -1 at first."""

    R: Matrix
    pieces: Matrix
    basis: Indices
    basic: Indices
    anchors: Indices
    counts: Indices


def active_set(
    K: Matrix, v: Variables, tol: float, effort: float, max_steps: int, halt: Callable[[], object]
) -> tuple[int, bool]:
    """Improve `v` in place, for about as long as `effort` SMO steps would take, or until `halt`.

    Return the steps taken, and whether the violation is below `tol`.
    """
    n, steps = len(v.beta), 0
    basis, basic = np.zeros((2, n + 2), np.intp)
    state = _State(
        np.empty((n, n)), np.empty((3, n)), basis, basic, np.full(v.group_count, -1), np.full(1, -1)
    )
    while True:
        spell = min(effort, SPELL / max(n, 1))
        taken, solved, spent = _pivot(K, v, state, tol, spell, max_steps - steps)
        steps, effort = steps + taken, effort - spell
        if solved or not spent or effort <= 0 or halt():
            return steps, solved


@compiled
def _pivot(
    K: Matrix, v: Variables, state: _State, tol: float, effort: float, max_steps: int
) -> tuple[int, bool, bool]:
    """Return the steps taken, whether `tol` is met, and whether the `effort` is spent."""
    n, groups = len(v.beta), v.groups
    R, pieces, basis, basic, anchors, counts = state
    column, moves, change = np.empty((3, n + 2))
    if counts[0] < 0:
        for t in range(n):  # any variable that can move will do
            if v.lower[t] < v.upper[t]:
                anchors[groups[t]] = t
        for t in anchors:
            if t >= 0:
                basic[t] = True
                _fix_piece(v, t, v.beta[t] < v.upper[t], pieces)

    size, steps = max(counts[0], 0), 0
    j, rising = -1, False
    while (effort > 0 or j >= 0) and steps < max_steps:
        if j < 0:
            j, pull = _entering(v, basic, anchors, pieces[0])
            if abs(pull) <= tol / 2:
                return steps, True, False
            rising = pull > 0
            _fix_piece(v, j, rising, pieces)
        steps, effort = steps + 1, effort - 4 - size * (n + size) / (n * OPERATIONS_PER_ENTRY)

        a = anchors[groups[j]]
        for r in range(size):
            b, its_anchor = basis[r], anchors[groups[basis[r]]]
            column[r] = (K[j, b] - K[a, b]) - (K[j, its_anchor] - K[a, its_anchor])
        _solve(R, size, column, moves)
        curvature = (K[j, j] - K[a, j]) - (K[j, a] - K[a, a]) - dot(column[:size], column[:size])

        # The direction: the basis, then j, then the anchors.
        basis[size], moves[size], moving = j, 1.0, size + 1
        for group, anchor in enumerate(anchors):
            if anchor >= 0:
                basis[moving], moves[moving] = anchor, 0.0
                for r in range(size + 1):
                    moves[moving] -= moves[r] * (groups[basis[r]] == group)
                moving += 1
        change[:] = 0
        slope, room, blocker = 0.0, np.inf, -1
        for r in range(moving):
            t, move = basis[r], moves[r] if rising else -moves[r]
            moves[r] = move
            slope += move * (v.gradient[t] + pieces[0, t])
            for c in range(n if move else 0):
                change[c] += move * item(K, t * K.shape[1] + c)
            reach = (pieces[2 if move > 0 else 1, t] - v.beta[t]) / move
            if move != 0 and reach < room:
                room, blocker = reach, r
        bend = least_bend = 0.0
        for r in range(moving):
            bend += moves[r] * change[basis[r]]
            least_bend += FLAT * moves[r] ** 2 * abs(K[basis[r], basis[r]])
        if room == np.inf:  # go only as far as float64 can see; the caller notices a runaway
            bend = max(bend, least_bend)
        step = min(-slope / bend if bend > 0 else np.inf, room)
        if not (slope < 0 and step < np.inf):  # rounding has spoilt the basis
            break

        for r in range(moving):
            t = basis[r]
            v.beta[t] = min(max(v.beta[t] + step * moves[r], pieces[1, t]), pieces[2, t])
        for t in range(n):
            v.gradient[t] += step * change[t]
        if step < room:
            if curvature > FLAT * (abs(K[j, j]) + abs(K[a, a])):
                column[size] = math.sqrt(curvature)
                for r in range(size + 1):
                    R[r, size] = column[r]
                basic[j], size = True, size + 1
            j = -1
            continue

        t = basis[blocker]
        v.beta[t], basic[t] = pieces[2 if moves[blocker] > 0 else 1, t], False
        if (
            blocker > size
        ):  # an anchor leaves, and the first basic variable of its group succeeds it
            blocker = 0
            while groups[basis[blocker]] != groups[t]:
                blocker += 1
            anchors[groups[t]], basic[basis[blocker]] = basis[blocker], True
            for c in range(blocker + 1, size):
                if groups[basis[c]] == groups[t]:
                    for r in range(blocker + 1):
                        R[r, c] -= R[r, blocker]
        if blocker == size:
            j = -1
        else:
            _drop(R, basis, size, blocker)
            size -= 1
    counts[0] = size
    return steps, False, effort <= 0 and j < 0
