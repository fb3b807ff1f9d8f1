"""Newton's method on the weights, inside the proximal point method on the dual.

Adding softness·|β - centre|²/2 to the dual rounds off the corners of the primal's losses, and makes
each βᵢ a piecewise linear function of f(xᵢ). Newton's method solves that smooth primal in a few
steps, whatever the columns' scales. The centre then moves to the new β, and the softness falls.
"""

import copy
import math
import time
from typing import NamedTuple, Self

import numpy as np

from widemargin.runtime.arrays import Indices, Vector
from widemargin.runtime.jit import compiled, dot, inlined, summing
from widemargin.solvers.dual import Dual, Status
from widemargin.solvers.linear.point import Evidence, Point, Problem, sums_by
from widemargin.solvers.linear.systems import System

HARDENING = 5.0
"""The fall in softness each round. More means fewer rounds, of more Newton steps each."""

INEXACTNESS = 0.05
"""What Newton's method may leave to gain, as a share of what the round has gained."""

BAND = 2.0
"""Rows within this many of the last move from a corner take part in the steps between checks."""

SAMPLE = 8
"""A long table starts from the solution on one row in this many."""

MOST_STEPS = 40
PATIENCE = 6
"""Rounds without progress, once the softness is slight, after which rounding is taken to rule."""

RUNAWAY = 1e-13
"""The fall in softness by which a hard problem must be nearly met, if it has a solution."""


class Losses(NamedTuple):
    """The rounded losses: β = clip(gain · shrink(pull, tube)), where pull falls as f(x) rises."""

    pull: Vector
    gain: Vector
    lower: Vector
    upper: Vector
    tube: float

    def take(self, which: Indices) -> "Losses":
        """A copy of some rows' losses."""
        return Losses(
            self.pull[which], self.gain[which], self.lower[which], self.upper[which], self.tube
        )


@inlined
def _respond(losses: Losses, t: int, shift: float) -> tuple[float, float]:
    """Row t's β, and its rate of change, once f(x) has risen by `shift`."""
    pull, lower, upper = losses.pull[t] - shift, losses.lower[t], losses.upper[t]
    wanted = (pull - min(max(pull, -losses.tube), losses.tube)) * losses.gain[t]
    free = (lower < wanted) & (wanted < upper) & (abs(pull) >= losses.tube)
    return min(max(wanted, lower), upper), losses.gain[t] * free


@compiled
def advance(
    losses: Losses, shifts: Vector, step: float, beta: Vector, bend: Vector, change: Vector
) -> int:
    """Raise f by step·shifts. Update β, its rates and its `change`, and count corners passed."""
    corners = 0
    for t in range(len(beta)):
        losses.pull[t] -= step * shifts[t]
        new, rate = _respond(losses, t, 0.0)
        change[t] = new - beta[t]
        corners += (rate != bend[t]) | ((rate == 0) & (new != beta[t]))
        beta[t], bend[t] = new, rate
    return corners


@summing
def _line_search(losses: Losses, shifts: Vector, beta: Vector, slope: float, bend: float) -> float:
    """The best step, given the objective's first `slope`, and the `bend` of its penalty alone."""
    low, high, step = 0.0, np.inf, 1.0
    for _ in range(60):
        first, second = slope + step * bend, bend
        for t in range(len(beta)):
            new, rate = _respond(losses, t, step * shifts[t])
            first -= (new - beta[t]) * shifts[t]
            second += rate * shifts[t] * shifts[t]
        if abs(first) <= -0.02 * slope:
            return step
        low, high = (step, high) if first < 0 else (low, step)
        step -= first / second
        if not low < step < high:
            step = 4 * low if high == np.inf else math.sqrt(max(low, high / 256) * high)
    return low


@compiled
def _near_corner(losses: Losses, bend: Vector, reach: float, out: Indices) -> int:
    """List the rows whose β would change if f moved by `reach`, and count them."""
    count = 0
    for t in range(len(bend)):
        out[count] = t
        count += (_respond(losses, t, reach)[0] != _respond(losses, t, -reach)[0]) | (bend[t] > 0)
    return count


def _by_group(values: Vector, groups: Indices) -> Vector:
    return values[groups] if len(values) > 1 else values


class _Smooth:
    """The smooth primal at one point. Rows outside `table` are frozen."""

    def __init__(self, problem: Problem, point: Point, losses: Losses) -> None:
        self.anchor, self.table, self.groups = problem.anchor, problem.table, problem.start.groups
        self.losses, self.theta, self.total = losses, point.theta.copy(), point.total
        self.beta, self.bend, self.change = np.zeros((3, len(self.table)))
        advance(losses, self.bend, 0.0, self.beta, self.bend, self.change)
        self.gradient = problem.residual(self.beta, self.theta)
        smooth = bool(problem.ridge.any())
        self.system = System(self.table, self.groups, len(problem.sums), smooth=smooth)
        self.lever = np.append(-self.table.centre, 1.0)
        """Makes the intercept from theta."""
        self.last_move, self.exact = np.inf, False

    def take(self, which: Indices) -> Self:
        part = copy.copy(self)
        part.table, part.groups = self.table.take(which), self.groups[which]
        part.losses, part.system = self.losses.take(which), self.system.take(which)
        part.beta, part.bend, part.change = self.beta[which], self.bend[which], self.change[which]
        return part

    def direction(self) -> tuple[Vector, float, float]:
        """Newton's step in theta and in the total, and twice what it would gain."""
        anchor, gradient = self.anchor, self._full_gradient()
        if (step := self.system.attempt(self.bend, -gradient, anchor)) is not None:
            lift = step[-1] / anchor if anchor else 0.0
        elif anchor is None:
            step, lift = -self.system.solver(self.bend)(gradient), 0.0
        else:  # Sherman and Morrison's formula keeps a large centre out of the matrix
            plain, give = map(self.system.solver(self.bend), (gradient, self.lever))
            lift = -dot(self.lever, plain) / (anchor + dot(self.lever, give))
            step = -(plain + lift * give)
        return step, lift, -self._slope(step, lift)

    def within(self, tol: float) -> bool:
        """Whether the gradient, which bounds the error in w, is within a share `tol` of w."""
        gradient, weights = self._full_gradient(), self.theta[: self.table.width]
        return dot(gradient, gradient) < tol * tol * dot(weights, weights)

    def _full_gradient(self) -> Vector:
        """With the pull of the intercept's penalty, or the pull that keeps it at zero."""
        if self.anchor is None:
            return self.gradient
        pull = self.total if self.anchor else -self.gradient[-1]
        return np.asarray(self.gradient + pull * self.lever)

    def _slope(self, step: Vector, lift: float) -> float:
        return dot(self.gradient, step) + (self.anchor or 0.0) * self.total * lift

    def move(self, step: Vector, lift: float) -> None:
        """Go to the best point along a direction."""
        width, anchor = self.table.width, self.anchor or 0.0
        weights, biases = step[:width], step[width:]
        shifts = self.table.times(weights)
        shifts += _by_group(biases, self.groups)
        bend = dot(weights, weights) + anchor * lift * lift
        length = _line_search(self.losses, shifts, self.beta, self._slope(step, lift), bend)
        corners = advance(self.losses, shifts, length, self.beta, self.bend, self.change)
        sums = sums_by(self.groups, len(biases), self.change)
        self.gradient = self.gradient + np.concatenate(
            [length * weights - self.table.sum(self.change), -sums]
        )
        self.theta, self.total = self.theta + length * step, self.total + length * lift
        self.last_move = length * math.sqrt(dot(shifts, shifts) / max(len(shifts), 1))
        self.exact = (corners == 0 and length == 1) or length == 0


class Newton:
    """Each `round` solves one smooth problem, and moves the centre."""

    def __init__(self, problem: Problem, point: Point, deadline: float, *, warm: bool) -> None:
        self._deadline = deadline
        self._problem, dual, table = problem, problem.dual, problem.table
        self._product = (
            table.times(point.theta[: table.width]) if point.theta.any() else 0 * dual.linear
        )
        self._scale = dual.linear.std() or np.abs(self._product + dual.linear).mean() or 1.0
        self._reach = self._scale / 30 if warm else np.inf
        if (
            not warm and dual.start is None and np.abs(self._product).mean() > 10 * self._scale
        ):  # descent went astray
            point, self._product = Point(point.beta, 0 * point.theta, 0.0), 0 * self._product
        if (
            not (point.theta.any() or dual.hard)
            and dual.start is None
            and len(table) > SAMPLE * max(20 * table.width, 1000)
        ):
            point = self._from_sample(point)
            self._product, self._reach = table.times(point.theta[: table.width]), self._scale / 10
        self._point = point
        box = np.minimum(dual.upper - dual.lower, 1e290).mean()
        # A large C is approached from a softer start, which spares Newton's method many corners.
        softness = max(self._scale / box, min(table.norms.mean() * 1e-3 or 1.0, self._scale))
        self._softness = softness / (30 if warm else 1) if not problem.ridge.any() else 0.0
        self._first_softness, self._least_softness = (
            self._softness,
            max(self._scale / box * 1e-7, RUNAWAY / 100 * softness),
        )
        self._rounds, self._exact, self._solved, self._hardened = 0, False, True, True
        self._record = np.inf, np.inf, 0.0

    def _from_sample(self, point: Point) -> Point:
        """The first round's weights on a sample of the rows, with costs raised to match."""
        table, dual = self._problem.table, self._problem.dual
        rows = np.sort(np.random.default_rng(0).integers(len(table), size=len(table) // SAMPLE))
        ridge = None if dual.ridge is None else dual.ridge[rows] / SAMPLE
        dual = Dual(
            dual.linear[rows],
            dual.lower[rows] * SAMPLE,
            dual.upper[rows] * SAMPLE,
            dual.tube,
            ridge,
        )
        sample = Problem(table.take(rows), dual, self._problem.anchor)
        found, _ = Newton(
            sample, point._replace(beta=point.beta[rows]), self._deadline, warm=False
        ).round(0.0)
        return found._replace(beta=point.beta)

    def round(self, tol: float) -> tuple[Point, float]:
        """Return the new point, and about how far it violates the optimality conditions."""
        problem, point, softness = self._problem, self._point, self._softness
        dual, width = problem.dual, problem.table.width
        base = softness * point.beta - dual.linear
        pull = base - self._product - _by_group(point.theta[width:], problem.start.groups)
        gain = 1 / np.maximum(softness + problem.ridge, 1e-100)
        smooth = _Smooth(
            problem, point, Losses(pull, gain, dual.lower, dual.upper, float(dual.tube))
        )
        self._rounds += 1
        self._solved = self._minimise(smooth, point.beta, tol, banded=softness > 0)
        product = base - pull - _by_group(smooth.theta[width:], problem.start.groups)
        self._product, self._reach = product, float((product - self._product).std())
        if not dual.linear.any():  # a ν problem's scale shows only as it is solved
            scale = max(min(product.std(), self._scale), 1e-3 * self._scale)
            self._scale, self._least_softness = scale, self._least_softness * scale / self._scale
        self._point = Point(smooth.beta if self._solved else point.beta, smooth.theta, smooth.total)
        violation = (
            softness * np.abs(smooth.beta - point.beta).max() if self._solved else self._scale
        )
        self._exact = violation <= 30 * tol
        if self._solved and violation > tol / 100:
            self._softness = max(softness / HARDENING, min(self._least_softness, softness))
        self._hardened = self._softness < softness
        return self._point._replace(beta=smooth.beta), violation

    def _minimise(self, smooth: _Smooth, centre: Vector, tol: float, *, banded: bool) -> bool:
        """Return whether the smooth problem is solved well enough."""
        near, reach = np.empty(len(centre) + 1, np.intp), BAND * self._reach
        for turn in range(min(MOST_STEPS, 2 ** (self._rounds + 2))):
            smooth.table.team.check()
            if turn and time.monotonic() > self._deadline:
                break
            step, lift, hope = smooth.direction()
            moved = smooth.beta - centre
            enough = 0.0 if self._exact else INEXACTNESS * self._softness * dot(moved, moved)
            if not hope > (enough if turn else 0):
                return True
            count = (
                _near_corner(smooth.losses, smooth.bend, reach, near)
                if banded and reach < np.inf
                else len(near)
            )
            if count < len(near) / 2:
                part = smooth.take(near[:count])
                part.move(step, lift)
                if not part.exact:
                    self._minimise(part, centre[near[:count]], tol, banded=False)
                if smooth._slope(part.theta - smooth.theta, part.total - smooth.total) < 0:
                    step, lift = part.theta - smooth.theta, part.total - smooth.total
                smooth.move(step, lift)
                smooth.exact, reach = smooth.exact and part.exact, 2 * reach
            else:
                smooth.move(step, lift)
            if smooth.exact or (not self._softness and smooth.within(tol)):
                return True
        return False

    def trouble(self, evidence: Evidence) -> Status | None:
        """Why there should be no further round, if that is so."""
        self._product = evidence.product
        if self._problem.dual.hard and self._softness < RUNAWAY * self._first_softness:
            return Status.UNBOUNDED if evidence.violation > 0.01 * self._scale else Status.PRECISION
        gap, violation, idle = self._record
        better = evidence.gap < 0.9 * gap or evidence.violation < 0.9 * violation
        idle = 0 if better else idle + (0.1 if not self._solved else 0 if self._hardened else 1)
        self._record = min(gap, evidence.gap), min(violation, evidence.violation), idle
        return Status.PRECISION if idle >= PATIENCE else None
