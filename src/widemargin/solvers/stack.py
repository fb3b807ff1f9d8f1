"""Several duals on one Gram matrix: class pairs, folds, or steps along C.

Small ones are solved in compiled code on the stored matrix. Large ones, and any on which that
stalls, go to the general solver.
"""

import dataclasses
import time
from typing import Any

import numpy as np

from widemargin.gram import GramView
from widemargin.runtime.arrays import Indices, Matrix, Precision, Vector
from widemargin.solvers.decomposition import TRUST, solve
from widemargin.solvers.dual import Dual, Settings, Solution, Status
from widemargin.solvers.linear import LinearSolution, solve_linear
from widemargin.solvers.stored import COLD, GUESS, Outcome, Problems, solve_stored
from widemargin.solvers.variables import Variables
from widemargin.solvers.warm import adapt
from widemargin.solvers.working_set import WHOLE

WORTH_STORING = 6e6
"""Cycles of kernel values for each problem, up to which computing all beats choosing among them."""


@dataclasses.dataclass
class Solutions:
    """The fields of `Solution`, with a row for each problem."""

    beta: Matrix
    product: Matrix
    levels: Matrix
    gaps: Vector
    steps: Indices
    status: list[Status]
    precision: Precision
    weights: dict[int, Vector] = dataclasses.field(default_factory=dict)
    """w for the linear problems that were solved for it. It is more exact than β makes it."""

    def put(self, k: int, solution: Solution | LinearSolution) -> None:
        """Record the general solver's answer to problem `k`."""
        size = len(solution.beta)
        self.beta[k, :size], self.product[k, :size] = solution.beta, solution.product
        self.levels[k], self.gaps[k], self.status[k] = (
            solution.levels,
            solution.gap,
            solution.status,
        )
        self.steps[k] += solution.steps
        if isinstance(solution, LinearSolution):
            self.weights[k] = solution.weights
        elif solution.precision is np.float64:
            self.precision = np.float64


def solve_stack(
    gram: GramView,
    members: Indices,
    duals: Dual,
    settings: Settings,
    guess: tuple[Matrix, Matrix | None] | None = None,
    parents: Indices | None = None,
) -> Solutions:
    """Minimise each of `duals`, whose arrays have a row for each problem.

    Problem k's variables belong to the Gram's rows `members[k]`, padded at the end with -1. It
    starts from the solution of the earlier problem `parents[k]`, which has the same members. If
    that is negative, it starts from its row of `guess`, which is any β, with its Kβ if that is
    known. Without a guess it starts cold.
    """
    shape = count, _ = members.shape
    first = COLD if guess is None else GUESS
    stack = Problems(
        members,
        np.full(count, first) if parents is None else np.where(parents < 0, first, parents),
        _spread(duals.linear, shape, float),
        _spread(duals.lower, shape, float),
        _spread(duals.upper, shape, float),
        np.empty((count, 0)) if duals.ridge is None else _spread(duals.ridge, shape, float),
        _spread(duals.start, shape, float),
        _spread(duals.groups, shape, np.intp),
        float(duals.tube),
        duals.free_scale,
    )
    beta, product = np.zeros((2, *shape))
    if guess is not None:
        beta[:], product[:] = guess[0], 0 if guess[1] is None else guess[1]
        for k in range(count if guess[1] is None else 0):
            beta[k].clip(stack.lower[k], stack.upper[k], beta[k])
            gram.subset(members[k]).multiply(product[k], beta[k])
    levels = np.zeros((count, 1 if duals.groups is None else duals.groups.max() + 1))
    gaps, steps = np.full(count, np.nan), np.zeros(count, np.intp)
    out = Solutions(beta, product, levels, gaps, steps, [Status.OPTIMAL] * count, gram.precision)

    n = len(gram.rows)
    in_time = time.monotonic() <= settings.deadline
    if (
        in_time
        and max(n, shape[1]) <= gram.block_limit
        and (n <= WHOLE or (n * n * gram.cost <= WORTH_STORING * count))
    ):
        _on_stored(gram, stack, out, np.arange(count), settings)
        if gram.precision is np.float32 and len(rough := _rough(gram, stack, out, settings.tol)):
            gram.refine()
            out.precision = np.float64
            for k in rough:
                rounded = out.product[k].copy()
                gram.subset(members[k]).multiply(out.product[k], out.beta[k])
                if not np.abs(rounded - out.product[k]).max() < np.ptp(stack.linear[k]) + 1:
                    stack.parents[k] = COLD  # rounding has sent β far astray
            gaps[rough] = np.nan
            _on_stored(gram, stack, out, rough, settings)
    for k in np.isnan(gaps).nonzero()[0]:
        _on_its_own(gram.subset(members[k]), stack, out, k, settings)
    settings.interruption(0, 0.0)
    return out


def _spread(values: Any, shape: tuple[int, ...], dtype: type) -> Any:
    if values is None:
        return np.zeros(shape, dtype)
    return np.ascontiguousarray(
        values if values.shape == shape else np.broadcast_to(values, shape), dtype
    )


def _on_stored(
    gram: GramView, stack: Problems, out: Solutions, todo: Indices, settings: Settings
) -> None:
    everyone, size = np.arange(len(gram.rows)), stack.members.shape[1]
    in_place = size == len(everyone) and (stack.members == everyone).all()
    K, spare = gram.block(everyone), gram.spare_block(0 if in_place else size)
    outcome = Outcome(out.beta, out.product, out.levels, out.gaps, out.steps)
    limits = settings.tol, settings.tol * settings.leniency, settings.polish, settings.max_steps
    left = todo
    while len(left) and time.monotonic() <= settings.deadline:
        gram.team.check()
        left = left[solve_stored(K, spare, stack, outcome, left, *limits) :]
    stack.parents[todo[: len(todo) - len(left)]] = GUESS  # whatever comes next goes on from here


def _rough(gram: GramView, stack: Problems, out: Solutions, tol: float) -> Indices:
    """The problems that float32 has spoilt. Rounding is measured on one, and grows with |β|."""
    lengths = np.sqrt(np.einsum("ij,ij->i", out.beta, out.beta))
    k = lengths.argmax()
    view = gram.subset(stack.members[k])
    size = len(view.rows)
    error = view.rounding(np.arange(size), out.product[k, :size], out.beta[k, :size])
    return np.flatnonzero(~(error * lengths <= TRUST * tol * lengths[k]))


def _on_its_own(
    gram: GramView, stack: Problems, out: Solutions, k: int, settings: Settings
) -> None:
    span, parent = (k, slice(len(gram.rows))), stack.parents[k]
    dual = Dual(
        stack.linear[span],
        stack.lower[span],
        stack.upper[span],
        stack.tube,
        stack.ridge[span] if stack.ridge.size else None,
        stack.groups[span],
        stack.start[span],
        free_scale=stack.free_scale,
    )
    source = span if parent < 0 else (parent, span[1])
    left = dataclasses.replace(settings, max_steps=max(settings.max_steps - int(out.steps[k]), 0))
    if (table := gram.table) is not None and left.max_steps:
        out.put(
            k,
            solve_linear(
                table, dual, left, guess=None if parent == COLD or dual.hard else out.beta[source]
            ),
        )
        return
    if parent != COLD:
        v = Variables.at_start(dataclasses.replace(dual, start=out.beta[source]))
        product, change = out.product[source].copy(), np.empty(len(gram.rows))
        adapt(v, dual.linear, stack.start[span], product, change, True)
        gram.add_changes(product, np.arange(len(change)), change)
        dual = dataclasses.replace(dual, start=v.beta, start_product=product)
    out.put(k, solve(gram, dual, left))
