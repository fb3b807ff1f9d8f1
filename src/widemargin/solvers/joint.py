"""The block method for joint multiclass duals, whose arrays have a column for each class.

    minimise    Σₘ βₘᵀKβₘ / 2 + ⟨linear, β⟩
    subject to  lower ≤ β ≤ upper, each row of β summing to 0, and with free biases, each column too

The rows are independent but for K, so they are optimised one at a time. The columns' sums are met
by the method of multipliers, which adds a constant to K and moves the biases until they hold.
"""

import numpy as np

from widemargin.gram import GramView
from widemargin.runtime.arrays import Matrix, Tile, Vector
from widemargin.runtime.jit import compiled, inlined, shuffle
from widemargin.runtime.lanes import item
from widemargin.solvers.active_set import active_set
from widemargin.solvers.blocks import BlockSolver, Halt
from widemargin.solvers.decomposition import solve
from widemargin.solvers.dual import Dual, Settings, Solution
from widemargin.solvers.optimality import duality_gap, objective_of
from widemargin.solvers.variables import Slopes, Variables

STIFFNESS = 0.1
"""The constant, over the kernel's size. More balances the columns sooner, and slows the rows."""

BALANCE = 10
"""How much more exactly the columns' sums are met than the other conditions."""

GREED = 0.4
"""The share of the last sweep's worst violation below which a row is not worth a step."""

LONGEST_SWEEPS = 200_000
"""Steps in one compiled call. More would keep Ctrl-C waiting."""

MOST_PIVOTED = 1024
"""Variables that the active-set method takes on at once."""


def solve_jointly(gram: GramView, dual: Dual, settings: Settings, *, biased: bool) -> Solution:
    """Minimise a joint dual. The solution's levels are the negated biases."""
    n, classes = dual.linear.shape
    # Small boxes allow only small sums, which then need more leverage on the biases.
    stiffness = max(STIFFNESS * np.abs(gram.diagonal).mean(), 4 / -dual.lower.sum()) or 1.0
    blocks = _RowSolver(n * classes, float(stiffness) * biased, dual)
    return solve(gram, dual, settings, blocks)


class _RowSolver(BlockSolver):
    def __init__(self, variables: int, stiffness: float, dual: Dual) -> None:
        super().__init__(variables)
        self._stiffness, self._multipliers = stiffness, np.zeros(dual.linear.shape[1])
        self._sums = self._multipliers.copy() if dual.start is None else dual.start.sum(axis=0)

    @property
    def _biases(self) -> Vector:
        return self._multipliers + self._stiffness * self._sums

    @property
    def _imbalance(self) -> float:
        return float(self._stiffness * np.abs(self._sums).max())

    def slopes(self, v: Variables) -> Slopes:
        """Each row's violation, stated as a slope against a level of 0."""
        excess = np.empty(len(v.beta))
        _fill_violations(v.beta, v.gradient, v.lower, v.upper, self._biases, excess)
        rise, fall, level = -excess, np.full(len(excess), -np.inf), np.zeros(1)
        rise[::2], fall[::2] = np.inf, excess[::2]  # a working set draws on both queues
        return Slopes(rise, fall, level, level, max(excess.max(), BALANCE * self._imbalance, 0.0))

    def objective(self, v: Variables, linear: Matrix) -> float:
        return objective_of(_flat(v, v.gradient), linear.ravel())

    def evidence(self, v: Variables, slopes: Slopes, ridge: Vector | None) -> tuple[Vector, float]:
        """A row's level is the slope of the variables that its boxes leave unbounded."""
        gradient, biases = v.gradient + self._biases, self._biases
        rising = gradient.min(axis=1, where=v.upper == np.inf, initial=np.inf)
        falling = gradient.max(axis=1, where=v.lower == -np.inf, initial=-np.inf)
        gap = duality_gap(_flat(v, gradient), np.where(rising < np.inf, rising, falling), None)
        return -biases, gap + abs(float(biases @ self._sums))

    def improve(self, K: Tile, block: Variables, tol: float, max_steps: int, halt: Halt) -> bool:
        """Move the multipliers first, if the rows have caught up with their last move."""
        excess = np.empty(len(K))
        _fill_violations(block.beta, block.gradient, block.lower, block.upper, self._biases, excess)
        if shifted := excess.max() <= self._imbalance > 0:
            self._multipliers = self._biases
        tol = min(tol, 0.3 * max(self._imbalance, excess.max())) if self._stiffness else tol
        before = block.beta.sum(axis=0)
        super().improve(K, block, tol, max_steps, halt)
        self._sums = self._sums + (block.beta.sum(axis=0) - before)
        return bool(shifted)

    def _descend(self, K: Tile, v: Variables, tol: float, max_steps: int) -> tuple[int, bool]:
        gradient = np.ascontiguousarray(v.gradient.T)
        return _sweep_rows(
            K,
            v.beta,
            gradient,
            v.lower,
            v.upper,
            self._biases,
            self._stiffness,
            tol,
            min(max_steps, LONGEST_SWEEPS),
        )

    def _pivot(
        self, K: Tile, v: Variables, tol: float, effort: int, max_steps: int, halt: Halt
    ) -> tuple[int, bool]:
        """Flatten the variables that are in motion, with each row as a group."""
        gradient = v.gradient + self._biases
        rise, fall = (
            np.where(v.beta < v.upper, gradient, np.inf),
            np.where(v.beta > v.lower, gradient, -np.inf),
        )
        excess = np.maximum(
            fall.max(axis=1, keepdims=True) - rise, fall - rise.min(axis=1, keepdims=True)
        )
        moving = (excess > 0) | (rise == fall)
        moving &= moving.sum(axis=1, keepdims=True) > 1
        free = (rise == fall).sum(axis=1) > 1
        order = np.lexsort((-excess.max(axis=1), ~free))
        if moving[free].sum() > MOST_PIVOTED * 0.8:  # there would be no room for newcomers
            return 0, False
        order = order[moving[order].sum(axis=1).cumsum() <= MOST_PIVOTED]
        groups, classes = moving[order].nonzero()
        at = rows, _ = order[groups], classes
        Q = (K[np.ix_(rows, rows)].astype(float) + self._stiffness) * (classes[:, None] == classes)
        groups = np.unique(groups, return_inverse=True)[1]
        count = int(groups.max(initial=0)) + 1
        flat = Variables(v.beta[at], gradient[at], v.lower[at], v.upper[at], groups, count, 0.0)
        steps, solved = active_set(Q, flat, tol, float(effort), max_steps, halt)
        v.beta[at] = flat.beta
        return steps, solved and steps > 0


def _flat(v: Variables, gradient: Matrix) -> Variables:
    n, classes = v.beta.shape
    return Variables(
        v.beta.ravel(),
        gradient.ravel(),
        v.lower.ravel(),
        v.upper.ravel(),
        np.arange(n).repeat(classes),
        n,
        0.0,
    )


@inlined
def _worst_pair(
    beta: Vector, slopes: Vector, lower: Vector, upper: Vector
) -> tuple[int, int, float]:
    """The class to raise, the class to lower, and what that gains. It is negative if nothing."""
    up, down, low, high = 0, 0, np.inf, -np.inf
    for m in range(len(beta)):
        if slopes[m] < low and beta[m] < upper[m]:
            up, low = m, slopes[m]
    for m in range(len(beta)):
        if slopes[m] > high and beta[m] > lower[m] and m != up:
            down, high = m, slopes[m]
    return up, down, high - low


@compiled
def _fill_violations(
    beta: Matrix, gradient: Matrix, lower: Matrix, upper: Matrix, biases: Vector, out: Vector
) -> None:
    slopes = np.empty(len(biases))
    for i in range(len(out)):
        for m in range(len(slopes)):
            slopes[m] = gradient[i, m] + biases[m]
        out[i] = _worst_pair(beta[i], slopes, lower[i], upper[i])[2]


@compiled
def _sweep_rows(
    K: Tile,
    beta: Matrix,
    gradient: Matrix,
    lower: Matrix,
    upper: Matrix,
    biases: Vector,
    stiffness: float,
    tol: float,
    max_steps: int,
) -> tuple[int, bool]:
    """Visit the rows in shuffled sweeps. `gradient` has a row for each class."""
    size, classes = beta.shape
    order, slopes, change = np.arange(size), np.empty(classes), np.empty(classes)
    steps, threshold, dice = 0, np.inf, size
    while True:
        worst, dice = 0.0, shuffle(order, dice)
        for i in order:
            for m in range(classes):
                slopes[m], change[m] = gradient[m, i] + biases[m], 0.0
            up, down, gain = _worst_pair(beta[i], slopes, lower[i], upper[i])
            worst = max(worst, gain)
            if gain <= threshold:
                continue
            if steps >= max_steps:
                return steps, False
            steps, bend = steps + 1, max(K[i, i] + stiffness, 1e-30)
            for _ in range(classes):
                room_up, room_down = upper[i, up] - beta[i, up], beta[i, down] - lower[i, down]
                step = min(gain / (2 * bend), room_up, room_down)
                beta[i, up] = upper[i, up] if step == room_up else beta[i, up] + step
                beta[i, down] = lower[i, down] if step == room_down else beta[i, down] - step
                for m, amount in (up, step), (down, -step):
                    slopes[m], change[m] = slopes[m] + bend * amount, change[m] + amount
                up, down, gain = _worst_pair(beta[i], slopes, lower[i], upper[i])
                if gain <= threshold / 2:
                    break
            for m in range(classes):
                amount = change[m]
                if amount != 0:
                    biases[m] += stiffness * amount
                    for t in range(size):
                        gradient[m, t] += amount * item(K, i * K.shape[1] + t)
        if worst <= tol:
            return steps, True
        threshold = max(GREED * worst, tol)
