"""The outer solver: optimise one block of variables, update the gradient, and repeat.

Each round computes the kernel on a working set, solves that small problem, and pays for kernel
rows only where a variable moved, and only against variables that are still active. A solve ends
after optimality has been checked on every variable, in a precision that has been measured.
"""

import math
import os

import numpy as np

from widemargin.gram import GramView
from widemargin.runtime.arrays import Indices, Vector
from widemargin.solvers.active_set import active_set
from widemargin.solvers.dual import Dual, Settings, Solution, Status
from widemargin.solvers.smo import smo
from widemargin.solvers.variables import Slopes, Variables, duality_gap, levels_of, slopes_of
from widemargin.solvers.working_set import BINS, choose, rank

class P:
    TINY = 100
    WHOLE = 256
    COARSE = 0.05
    INNER = 0.1
    FRESH = 4.0
    GROW = 0.5
    SHRINK = 0.7
    WARM = 3
    EFFORT = 30
    TRUST = 0.5
    KEEP = 0.75
    LOG = False

GREATEST_EFFORT = 2e9
EPSILON = float(np.finfo(float).eps)


def solve(gram: GramView, dual: Dual, settings: Settings) -> Solution:
    """Minimise `dual` over the Gram matrix `gram`."""
    return _Solve(gram, dual, settings).run()


class _Solve:
    def __init__(self, gram: GramView, dual: Dual, settings: Settings) -> None:
        self.gram, self.dual, self.settings = gram, dual, settings
        n = len(dual.linear)
        beta = np.zeros(n) if dual.start is None else dual.start.copy()
        groups = np.zeros(n, np.int8) if dual.groups is None else dual.groups
        count = 1 if dual.groups is None else int(groups.max()) + 1
        self.all = Variables(beta, np.empty(n), dual.lower, dual.upper, groups, count, float(dual.tube))
        self.everyone = np.arange(n)
        self.shelves: list[tuple[Indices, Vector]] = []
        self.steps = self.rounds = 0
        self.pivoting, self.effort = n <= P.TINY, P.EFFORT
        self.restart()

    def restart(self) -> None:
        v = self.v = self.all
        self.active, self.kept = self.everyone, self.everyone[:0]
        v.gradient[:] = self.dual.linear
        support = np.flatnonzero(v.beta)
        self.gram.add_product(v.gradient, self.everyone, support, v.beta[support])

    def run(self) -> Solution:
        tol, n = self.settings.tol, len(self.everyone)
        slopes = slopes_of(self.v)
        target = tol
        if n > P.WHOLE:
            self.descend(max(P.COARSE * slopes.violation, tol))
            self.unshelve()
        if n <= P.TINY:
            target = min(tol, 1e-11 * slopes.violation)
        objective = self.objective()
        while True:
            slopes, status = self.descend(target)
            if not self.shelves:
                objective = self.objective()
            levels = levels_of(self.v, slopes)
            gap = max(duality_gap(self.v, levels), 0.0)
            gap = gap and gap / max(abs(objective), abs(gap - objective))
            if P.LOG: print('pass', target, gap, status)
            if status is Status.OPTIMAL and gap > tol:
                target = slopes.violation * max(0.8 * tol / gap, 0.01)
            elif self.shelves:
                self.unshelve()
            elif not self.refine_if_coarse(target):
                break
        if status is Status.PRECISION and gap <= tol:
            status = Status.OPTIMAL
        v = self.all
        return Solution(v.beta, v.gradient, levels, gap, self.steps, status, self.gram.precision)

    def objective(self) -> float:
        v = self.all
        return float((v.beta * (v.gradient + self.dual.linear) / 2 + v.tube * np.abs(v.beta)).sum())

    def descend(self, target: float) -> tuple[Slopes, Status]:
        idle = 0
        while True:
            slopes = slopes_of(self.v)
            if slopes.violation <= target:
                return slopes, Status.OPTIMAL
            if self.steps >= self.step_limit:
                return slopes, Status.STEP_LIMIT
            goal = target
            if self.gram.precision is np.float64:
                goal = max(target, self.resolution())
            if slopes.violation <= goal or idle > 2:
                if self.gram.precision is np.float64:
                    return slopes, Status.PRECISION
                self.refine()
                idle = 0
                continue
            chosen = self.select(slopes)
            whole = len(chosen) == len(self.active)
            inner = 0.9 * goal if whole else max(0.5 * goal, P.INNER * slopes.violation)
            idle = 0 if self.optimise(chosen, inner) else idle + 1
            self.rounds += 1
            if P.LOG: print(self.rounds, len(self.active), len(chosen), len(self.kept), self.moved, self.steps, f"{slopes.violation:.2g}", self.pivoting, self.effort, self.gram.precision.__name__)
            if self.rounds >= 64 and self.rounds.bit_count() == 1:
                self.refine_if_coarse(max(target, 0.1 * slopes.violation))

    @property
    def step_limit(self) -> int:
        return 2**62 if self.settings.max_steps is None else self.settings.max_steps

    def resolution(self) -> float:
        sizes = np.abs(self.gram.diagonal)
        spread = math.sqrt((self.all.beta**2 * sizes).sum()) * math.sqrt(sizes.max())
        return 4 * EPSILON * (spread + np.abs(self.dual.linear).max())

    def select(self, slopes: Slopes) -> Indices:
        n, limit = len(self.active), self.gram.block_limit
        if n <= min(P.WHOLE, limit):
            return self.everyone[:n]
        ranks, queues = np.empty(n, np.int16), np.empty(n, np.int8)
        violators = rank(self.v, slopes, ranks, queues)
        if self.settings.shrinking and self.rounds > P.WARM and violators < P.SHRINK * n:
            stay = ranks < BINS
            stay[self.kept] = True
            self.shelve(stay)
            ranks, queues, n = ranks[stay], queues[stay], len(self.active)
        fresh = int(max(P.FRESH * math.sqrt(len(self.everyone)), P.GROW * len(self.kept)))
        if n <= min(len(self.kept) + fresh, limit):
            return self.everyone[:n]
        kept = self.kept
        if len(kept) > (most := int(P.KEEP * limit)):
            kept = np.random.default_rng(self.rounds).choice(kept, most, replace=False)
        fresh = min(fresh, limit - len(kept))
        chosen = np.empty(len(kept) + fresh, np.intp)
        return chosen[: choose(ranks, queues, kept, fresh // (2 * self.v.group_count), chosen)]

    def optimise(self, chosen: Indices, tol: float) -> bool:
        v, members, size = self.v, self.active[chosen], len(chosen)
        K, block = self.gram.block(members), v.take(chosen)
        effort, steps_left = self.effort * max(size, 100), self.step_limit - self.steps
        if self.pivoting:
            steps, solved = active_set(K.astype(float, copy=False), block, tol, float(effort), steps_left)
        else:
            steps, solved = smo(K, block, tol, min(effort, steps_left))
        self.steps += steps
        if not solved:
            self.pivoting = not self.pivoting
            self.effort *= 2 if self.effort * size * size < GREATEST_EFFORT else 1
        change = block.beta - v.beta[chosen]
        moved = change.nonzero()[0]
        self.moved = len(moved)
        v.beta[chosen] = block.beta
        self.gram.add_product(v.gradient, self.active, members[moved], change[moved])
        self.kept = chosen[(block.lower < block.beta) & (block.beta < block.upper) & (block.beta != 0)]
        return len(moved) > 0

    def write_back(self) -> None:
        if self.v is not self.all:
            self.all.beta[self.active], self.all.gradient[self.active] = self.v.beta, self.v.gradient

    def shelve(self, stay) -> None:
        self.write_back()
        self.shelves.append((self.active[~stay], self.all.beta.copy()))
        stay = stay.nonzero()[0]
        self.kept = stay.searchsorted(self.kept)
        self.active, self.v = self.active[stay], self.v.take(stay)

    def unshelve(self) -> None:
        self.write_back()
        for rows, then in self.shelves:
            change, gradient = self.all.beta - then, self.all.gradient[rows]
            moved = change.nonzero()[0]
            if P.LOG: print('unshelve', len(rows), len(moved))
            self.gram.add_product(gradient, rows, moved, change[moved])
            self.all.gradient[rows] = gradient
        self.kept = self.active[self.kept]
        self.shelves, self.active, self.v = [], self.everyone, self.all

    def refine_if_coarse(self, target: float) -> bool:
        if self.gram.precision is np.float64:
            return False
        self.write_back()
        product = self.v.gradient - self.dual.linear[self.active]
        error = self.gram.rounding(self.active, product, self.all.beta)
        if P.LOG: print('audit', error, target)
        if error <= P.TRUST * target:
            return False
        self.refine()
        return True

    def refine(self) -> None:
        self.write_back()
        self.shelves = []
        self.gram.refine()
        self.restart()
