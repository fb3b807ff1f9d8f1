"""The L1 penalty: minimise |w|₁ + Σ costᵢ · max(0, 1 - signᵢ f(xᵢ))².

Each step takes the loss's quadratic model, minimises it with the penalty, and searches along the
result. The intercept is the weight of one more, constant feature.
"""

import numpy as np

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Vector
from widemargin.runtime.blas import single_threaded
from widemargin.runtime.jit import dot, summing
from widemargin.solvers.dual import Settings
from widemargin.solvers.linear.lasso_model import Model
from widemargin.solvers.linear.point import LinearSolution
from widemargin.solvers.optimality import EPSILON

EASING = 3.0
"""The factor between the Cs on the way to the one that is wanted."""

PATIENCE = 10


@single_threaded()
def solve_sparse(
    table: Table,
    signs: Vector,
    costs: Vector,
    constant: float,
    settings: Settings,
    guess: Vector | None = None,
) -> LinearSolution:
    """The machine whose extra feature has the value `constant`. A `guess` ends with its weight."""
    centre, model = np.append(table.centre, constant), Model(table, constant)
    offsets = np.abs(centre)
    w = np.zeros(len(centre)) if guess is None else guess.copy()
    steps, idle, record, full_costs, ease = 0, 0, np.full(2, np.inf), costs, 1.0
    if guess is None and 4 * table.width > len(table):
        # Along a path of growing C, the support stays small enough for the model to have a minimum.
        ease = min(EASING / max(np.abs(table.sum(2 * costs * signs)).max(), 1), 1)
    while True:
        table.team.check()
        costs, slack = ease * full_costs, 1 - signs * (table.times(w[:-1]) + dot(w, centre))
        bends = 2 * costs * (slack > 0)
        beta = bends * signs * slack
        gradient = -(np.append(table.sum(beta), 0) + beta.sum() * centre)
        excess = np.where(w == 0, np.abs(gradient) - 1, np.abs(gradient + np.sign(w)))
        if ease < 1 and (excess.max() < 0.5 or idle > 2):
            ease, idle, record = min(EASING * ease, 1), 0, np.full(2, np.inf)
            continue
        # A column's offset multiplies the rounding in Σβ. That much is charged, not scaled away.
        noise = 4 * EPSILON * bends.sum() * (1 + dot(np.abs(w), offsets)) * offsets
        primal, gap = _objectives(w, slack, full_costs, (np.abs(gradient) - noise).max() / ease)
        gap = max(gap, 0) + dot(np.abs(w), noise) / primal
        idle = 0 if gap < 0.9 * record[0] or primal < (1 - 1e-9) * record[1] else idle + 1
        record = np.minimum(record, [gap, primal])
        status = settings.verdict(gap, steps) or (
            settings.stalled(gap) if idle > PATIENCE else None
        )
        if status:
            return LinearSolution(
                w[:-1], -w[-1:] * constant, beta, signs * (1 - slack), gap, steps, status
            )

        step = model.step(w, gradient, excess, bends)
        shifts, length = signs * (table.times(step[:-1]) + dot(step, centre)), 1.0
        now = _objectives(w, slack, costs, 1.0)[0] * (1 + 1e-15)
        while (
            length > 1e-9
            and _objectives(w + length * step, slack - length * shifts, costs, 1.0)[0] > now
        ):
            length /= 2
        w, steps = w + length * step, steps + 1


@summing
def _objectives(w: Vector, slack: Vector, costs: Vector, steepest: float) -> tuple[float, float]:
    """The primal, and its relative gap to the dual point that the slacks make, scaled to fit."""
    scale, penalty, paid, loss = 1 / max(steepest, 1), 0.0, 0.0, 0.0
    for weight in w:
        penalty += abs(weight)
    for t in range(len(slack)):
        loose = max(slack[t], 0.0)
        paid, loss = paid + costs[t] * loose, loss + costs[t] * loose * loose
    return penalty + loss, 1 - (2 * scale * paid - scale**2 * loss) / (penalty + loss)
