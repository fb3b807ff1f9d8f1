"""Whole solves in compiled code, on a kernel matrix that is stored.

Python's overhead, and its lock, would cost a small problem more than the arithmetic does.
"""

from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Indices, Matrix, Tile, Vector
from widemargin.runtime.jit import compiled, inlined
from widemargin.runtime.lanes import item
from widemargin.solvers.blocks import FIRST_EFFORT, GREATEST_EFFORT, TINY
from widemargin.solvers.optimality import (
    EPSILON,
    fill_levels,
    gap_with,
    noise_of,
    objective_of,
    relative,
    tighten,
)
from widemargin.solvers.smo import smo
from widemargin.solvers.variables import Slopes, Variables, fill_slopes
from widemargin.solvers.warm import adapt

COLD, GUESS = -1, -2
"""In place of a parent: start as the dual says, or from the β and Kβ already in the outcome."""

MOST_PASSES = 8
"""SMO runs for one problem. If they have not closed its gap, it needs the general solver."""


class Problems(NamedTuple):
    """A stack of duals, one a row. Without a ridge, that array has no columns."""

    members: Indices
    parents: Indices
    linear: Matrix
    lower: Matrix
    upper: Matrix
    ridge: Matrix
    start: Matrix
    groups: Indices
    tube: float
    free_scale: bool


class Outcome(NamedTuple):
    """Where the solutions go. A gap of NaN marks a problem that is not solved."""

    beta: Matrix
    product: Matrix
    levels: Matrix
    gaps: Vector
    steps: Indices


@compiled
def solve_stored(
    K: Tile,
    spare: Tile,
    stack: Problems,
    out: Outcome,
    todo: Indices,
    tol: float,
    gap_tol: float,
    polish: float,
    max_steps: int,
) -> int:
    """Solve some of the problems `todo`, in order, and return how many. `spare` holds a block.

    The violation is brought below `tol`, and below `polish` times its first value.
    """
    scratch, ends = np.empty((5, stack.members.shape[1])), np.empty((2, out.levels.shape[1]))
    block, work, size = K, 0.0, 0
    for done, k in enumerate(todo):
        if work > GREATEST_EFFORT:
            return done
        if done == 0 or _differ(stack.members[k], stack.members[todo[done - 1]]):
            size, whole = _extent(stack.members[k], len(K))
            block = K if whole else spare[:size]
            if not whole:
                _gather(K, stack.members[k], block)
        beta, product, ridge = out.beta[k, :size], out.product[k, :size], stack.ridge[k, :size]
        linear, start, change = stack.linear[k, :size], stack.start[k, :size], scratch[0, :size]
        box = stack.lower[k, :size], stack.upper[k, :size], stack.groups[k, :size]
        v = Variables(beta, scratch[1, :size], *box, ends.shape[1], stack.tube)
        slopes = Slopes(scratch[2, :size], scratch[3, :size], ends[0], ends[1], 0.0)

        parent = stack.parents[k]
        for t in range(size):
            if parent == COLD:
                beta[t], product[t], change[t] = start[t], 0.0, start[t]
            elif parent != GUESS:
                beta[t], product[t] = out.beta[parent, t], out.product[parent, t]
            scratch[4, t] = block[t, t]
        if parent != COLD:
            adapt(v, linear, start, product, change, True)
        patience = min(out.steps[k] + FIRST_EFFORT * max(size, TINY), max_steps)
        allowed, solved, out.gaps[k] = tol, True, np.nan
        for turn in range(MOST_PASSES + 1):
            _catch_up(block, change, product, v, linear, ridge)
            violation = fill_slopes(v, slopes.rise, slopes.fall, slopes.low, slopes.high)
            fill_levels(v, slopes, out.levels[k])
            gap = relative(gap_with(v, out.levels[k], ridge), objective_of(v, linear))
            allowed = min(allowed, polish * violation) if turn == 0 and violation else allowed
            doubt = noise_of(beta, scratch[4, :size], EPSILON)
            if violation <= allowed and gap <= gap_tol and doubt <= tol / 10:
                out.gaps[k] = gap
            if out.gaps[k] >= 0 or turn == MOST_PASSES or not solved or doubt > tol / 10:
                break
            target = allowed if violation > allowed else tighten(violation, gap, gap_tol)
            for t in range(size):
                change[t] = beta[t]
                block[t, t] += ridge[t] if len(ridge) else 0.0
            steps, solved = smo(block, v, 0.9 * target, patience - out.steps[k])
            for t in range(size):
                change[t], block[t, t] = beta[t] - change[t], scratch[4, t]
            out.steps[k] += steps
            work += (steps + 20) * size
    return len(todo)


@inlined
def _differ(members: Indices, others: Indices) -> bool:
    for t in range(len(members)):  # noqa: SIM110 (Numba has no generators)
        if members[t] != others[t]:
            return True
    return False


@inlined
def _extent(members: Indices, rows: int) -> tuple[int, bool]:
    """How many members come before the padding, and whether they are all the rows, in order."""
    size = in_place = 0
    for t in range(len(members)):
        size, in_place = size + (members[t] >= 0), in_place + (members[t] == t)
    return size, size == in_place == rows


@inlined
def _gather(K: Tile, members: Indices, block: Tile) -> None:
    for r in range(len(block)):
        for c in range(len(block)):
            block[r, c] = item(K, members[r] * K.shape[1] + members[c])


@inlined
def _catch_up(
    K: Tile, change: Vector, product: Vector, v: Variables, linear: Vector, ridge: Vector
) -> None:
    """Add K @ change to the product, in float64, and make the gradient from that."""
    for r in range(len(change)):
        amount = change[r]
        if amount != 0:
            for c in range(len(product)):
                product[c] += amount * item(K, r * K.shape[1] + c)
    for t in range(len(product)):
        v.gradient[t] = product[t] + linear[t] + (ridge[t] * v.beta[t] if len(ridge) else 0.0)
