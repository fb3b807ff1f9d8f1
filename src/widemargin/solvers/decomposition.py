"""The outer solver: optimise one block of variables, update the gradient, and repeat.

Each round computes the kernel on a working set, solves that small problem, and pays for kernel
rows only where a variable moved, and only against variables that are still in play. A solve ends
after optimality has been checked on every variable, in a precision that has been measured.
"""

import math
import time

import numpy as np

from widemargin.gram import GramView
from widemargin.runtime.arrays import Indices, Vector
from widemargin.solvers.blocks import BlockSolver
from widemargin.solvers.dual import Dual, Settings, Solution, Status
from widemargin.solvers.optimality import EPSILON, levels_of, noise_of, relative, tighten
from widemargin.solvers.roster import Roster
from widemargin.solvers.variables import Slopes
from widemargin.solvers.working_set import WHOLE, next_working_set

COARSE = 0.05
"""The share of the first violation at which hasty shelving is repaired, while that is cheap."""

SAMPLE_GROWTH, LEAST_SAMPLE = 4, 2500
"""A long problem starts on nested samples, each this many times the last, and none smaller."""

CLEAR = 0.05
"""The share of the first violation by which a sample's function must clear a row, to shelve it."""

INNER = 0.1
"""The share of the violation that a block leaves. Less would perfect what the next round upsets."""

FAINT = 1e-6
"""A margin, against the largest term of f, so slight that a struggle to find it is given up."""

EXHAUSTED = 1e-10
"""The share of the first violation at which a margin that is still not in sight is not there."""

SETTLING_ROUNDS = 3
"""Rounds before the gradient says enough for any variable to be shelved."""

TRUST = 0.5
"""The share of the tolerance that float32 rounding may take."""

RUNAWAY = 0.01
"""Rounding, against the spread of the targets, that shows a hard problem to have no solution."""

MOST_IDLE_ROUNDS = 2
FIRST_AUDIT = 64
"""A long solve measures its rounding at this round, and at each doubling."""


def solve(
    gram: GramView, dual: Dual, settings: Settings, blocks: BlockSolver | None = None
) -> Solution:
    """Minimise `dual` over the Gram matrix `gram`. Another kind of dual brings its own `blocks`."""
    return _Solve(gram, dual, settings, blocks or BlockSolver(len(dual.linear))).run()


class _Solve:
    def __init__(self, gram: GramView, dual: Dual, settings: Settings, blocks: BlockSolver) -> None:
        self.gram, self.dual, self.settings, self.blocks = gram, dual, settings, blocks
        self.roster = Roster(gram, dual)
        self.rounds, self.gap = 0, 0.0
        self.first = blocks.slopes(self.roster.playing).violation
        self.diagonal, self.runaway = gram.diagonal, np.inf
        self.least_noise = 4 * EPSILON * float(np.abs(dual.linear).max())
        if dual.hard or not gram.definite:
            # Rows at the origin round nothing, yet their coefficients can run away too.
            sizes = np.abs(self.diagonal)
            self.diagonal = np.maximum(sizes, np.median(sizes[sizes > 0]) if sizes.any() else 1)
            if max(dual.upper.max(), -dual.lower.min()) == np.inf:
                self.runaway = RUNAWAY * np.ptp(dual.linear)

    def run(self) -> Solution:
        roster, dual, tol = self.roster, self.dual, self.settings.tol
        if len(roster.everyone) > WHOLE and COARSE * self.first > tol:
            if self.settings.shrinking and dual.linear.ndim == 1 and not roster.whole.beta.any():
                self.start_on_samples()
            self.descend(COARSE * self.first)
            roster.unshelve()
        target = min(tol, self.settings.polish * self.first)
        objective = self.blocks.objective(roster.whole, dual.linear)
        while True:
            slopes, status = self.descend(target)
            if dual.free_scale and status is Status.OPTIMAL and not roster.complete:
                roster.unshelve()  # its objective has yet to settle
                continue
            if roster.complete:
                objective = self.blocks.objective(roster.whole, dual.linear)
            ridge = None if dual.ridge is None else dual.ridge[roster.rows]
            levels, gap = self.blocks.evidence(roster.playing, slopes, ridge)
            gap = relative(gap, objective)
            if self.gram.precision is np.float64 and (noise := self.noise(roster.whole.beta)) > tol:
                # The gradient itself is in doubt, and the gap must say so.
                gap = max(gap, relative(noise * np.abs(roster.whole.beta).sum(), objective))
                status = (
                    Status.PRECISION
                    if status is Status.OPTIMAL and slopes.violation <= noise
                    else status
                )
            self.gap = gap
            if status is Status.OPTIMAL and gap > tol * self.settings.leniency and slopes.violation:
                target = tighten(slopes.violation, gap, tol * self.settings.leniency)
            elif not roster.complete:
                roster.unshelve()
            elif status.interrupted or not self.refine_if_rough(target):
                break
        self.settings.interruption(0, 0.0)
        if gap <= tol and (status is Status.PRECISION or slopes.violation <= tol):
            status = Status.OPTIMAL
        beta, steps = roster.whole.beta, self.blocks.steps
        return Solution(beta, roster.product, levels, gap, steps, status, self.gram.precision)

    def start_on_samples(self) -> None:
        """Solve roughly on growing samples, and shelve the rows that each shows to be settled.

        From nothing, nearly every row violates until the end, and so stays in every product.
        """
        roster, n = self.roster, len(self.roster.everyone)
        stages = int(math.log(n / LEAST_SAMPLE, SAMPLE_GROWTH))
        if stages < 1:
            return
        lots, settled = np.random.default_rng(0).random(n), np.zeros(n, bool)
        for stage in range(stages, 0, -1):
            roster.shelve(settled | (lots * SAMPLE_GROWTH**stage > 1))
            slopes, _ = self.descend(COARSE * self.first)
            level = levels_of(roster.playing, slopes)[0]
            roster.unshelve()
            slopes = self.blocks.slopes(roster.playing)
            settled = np.minimum(slopes.rise - level, level - slopes.fall) > CLEAR * self.first
        roster.shelve(settled)

    def descend(self, target: float) -> tuple[Slopes, Status]:
        """Bring the violation among the variables in play down to `target`."""
        idle = 0
        while True:
            slopes = self.blocks.slopes(self.roster.playing)
            noise = self.noise(self.roster.whole.beta)
            if self.gram.precision is np.float32:
                if idle > MOST_IDLE_ROUNDS or noise > 4 * max(target, slopes.violation):
                    self.refine()
                    idle = 0
                    continue
                noise = 0.0  # in float32 it is measured, not estimated
            if noise > self.runaway:
                return slopes, Status.UNBOUNDED
            spent = self.blocks.struggling or slopes.violation < EXHAUSTED * self.first
            if spent and (hopeless := self.hopeless(slopes.violation)):
                return slopes, hopeless
            if slopes.violation <= target:
                return slopes, Status.OPTIMAL
            if slopes.violation <= noise or idle > MOST_IDLE_ROUNDS:
                return slopes, Status.PRECISION
            stop = self.settings.interruption(self.blocks.steps, slopes.violation)
            if stop is Status.STEP_LIMIT or (stop and self.rounds):  # a late start gets one round
                return slopes, stop
            idle = 0 if self.play_round(slopes, max(target, noise)) else idle + 1
            if self.rounds >= FIRST_AUDIT and self.rounds.bit_count() == 1:
                self.refine_if_rough(max(target, INNER * slopes.violation))

    def play_round(self, slopes: Slopes, goal: float) -> bool:
        """Optimise one working set. Return whether anything moved."""
        roster = self.roster
        self.rounds += 1
        shrink = self.settings.shrinking and self.rounds > SETTLING_ROUNDS + 1
        chosen = next_working_set(
            roster, slopes, self.gram.least_round, self.gram.block_limit, shrink, self.rounds
        )
        members, block = roster.rows[chosen], roster.playing.take(chosen)
        K = self.gram.block(members)
        if self.dual.ridge is not None:
            K.reshape(-1)[:: K.shape[1] + 1] += self.dual.ridge[members]
        whole = len(chosen) == len(roster.rows)
        tol = 0.9 * goal if whole else max(0.5 * goal, INNER * slopes.violation)
        changed = self.blocks.improve(K, block, tol, self.settings.max_steps, self.out_of_time)
        if (
            self.gram.precision is np.float32
            and not self.noise(block.beta, members) < 4 * slopes.violation + goal
        ):
            self.refine()  # rounding can make a block look indefinite, and send β far astray
            return True
        return roster.move(chosen, block) or changed

    def hopeless(self, violation: float) -> Status | None:
        """Whether the margin that a hard or a ν problem seeks has shown itself to be too faint."""
        faint = FAINT * np.abs(self.roster.whole.beta.T * self.diagonal).max()
        if self.dual.hard and faint > np.ptp(self.dual.linear) and violation > self.runaway:
            return Status.UNBOUNDED
        if self.dual.free_scale and self.gap > 0.5 and violation < faint / 100:
            return Status.NO_MARGIN
        return None

    def out_of_time(self) -> bool:
        self.gram.team.check()
        return time.monotonic() > self.settings.deadline

    def noise(self, beta: Vector, members: Indices | slice = slice(None)) -> float:
        """Roughly the rounding in a gradient that these coefficients make."""
        epsilon = float(np.finfo(self.gram.precision).eps)
        sizes = beta if beta.ndim == 1 else np.abs(beta).max(axis=1)
        return noise_of(sizes, self.diagonal[members], epsilon) + self.least_noise

    def refine_if_rough(self, target: float) -> bool:
        """Move to float64 if float32 has measurably spoilt the gradient."""
        roster = self.roster
        if self.gram.precision is np.float64:
            return False
        if self.gram.rounding(roster.rows, roster.product, roster.whole.beta) <= TRUST * target:
            return False
        self.refine()
        return True

    def refine(self) -> None:
        self.gram.refine()
        self.roster.restart()
