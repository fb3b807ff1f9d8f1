"""Coordinate descent for as long as it is the cheaper bet, and then Newton's method."""

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Vector
from widemargin.runtime.blas import single_threaded
from widemargin.solvers.dual import Dual, Settings, Status
from widemargin.solvers.linear.coordinate import descend
from widemargin.solvers.linear.newton import Newton
from widemargin.solvers.linear.point import Evidence, LinearSolution, Point, Problem
from widemargin.solvers.linear.systems import system_cost
from widemargin.solvers.optimality import tighten

NEWTON_STEPS = 40
"""Descent may cost this many Newton steps, which is about what a loss with corners needs."""

STEP_OVERHEAD = 3e5
"""Cycles that Python takes over a Newton step."""

SURE_ROUNDS = 8
"""Rounds of Newton's method before anyone asks whether it is getting anywhere."""

LEAST_PASSES, MOST_PASSES = 30, 5000
"""Descent is not begun with fewer passes to spend, and is given up after more."""


@single_threaded()
def solve_linear(
    table: Table,
    dual: Dual,
    settings: Settings,
    anchor: float | None = None,
    guess: Vector | None = None,
) -> LinearSolution:
    """Minimise `dual` under the linear kernel, starting from any β as a `guess`.

    `Problem` explains the `anchor`. A step is a round of Newton's method, or a doubling of the
    passes that descent has made.
    """
    problem, tol = Problem(table, dual, anchor), settings.tol
    point = problem.point_for(
        problem.start.beta if guess is None else guess.clip(dual.lower, dual.upper)
    )
    target = min(tol, settings.polish)

    def verdict(evidence: Evidence, steps: float) -> Status | None:
        if evidence.violation <= target and evidence.gap <= tol and evidence.balanced:
            return Status.OPTIMAL
        return settings.interruption(steps, evidence.violation, evidence.gap)

    passes, steps, aim = 0.0, 0, target
    budget = min(_passes_to_spend(table, dual), 2.0 ** min(settings.max_steps, 64) - 1)
    while passes < budget:
        point, spent, solved = descend(problem, point, aim, budget - passes)
        point, passes = problem.dusted(point), passes + spent
        evidence, steps = problem.evidence(point), steps_for(passes, settings)
        if status := verdict(evidence, steps):
            return problem.solution(point, evidence, steps, status)
        if solved:
            aim = tighten(aim, max(evidence.gap, 2 * tol), tol)

    if not settings.max_steps:
        return problem.solution(point, problem.evidence(point), 0, Status.STEP_LIMIT)
    newton, sure = (
        Newton(problem, point, settings.deadline, warm=guess is not None),
        steps + SURE_ROUNDS,
    )
    best: tuple[Point, Evidence] | None = None
    while True:
        (point, violation), steps = newton.round(target), steps + 1
        if violation > target and steps < sure and not settings.interruption(steps, violation):
            continue  # the evidence would cost two passes, and say no more
        evidence = problem.evidence(point := problem.dusted(point))
        status = verdict(evidence, steps) or newton.trouble(evidence)
        if best is None or status is Status.OPTIMAL or evidence.gap < best[1].gap:
            best = point, evidence
        if status is Status.PRECISION:
            status = settings.stalled(best[1].gap)
        if status:
            return problem.solution(*best, steps, status)


def steps_for(passes: float, settings: Settings) -> int:
    """The steps that so many passes of descent count for."""
    return min(int(passes).bit_length(), settings.max_steps)


def _passes_to_spend(table: Table, dual: Dual) -> float:
    # Descent cannot use centred rows, and cannot tell when a hard problem has no solution.
    if table.centre.any() or dual.hard:
        return 0
    if dual.ridge is not None and len(table) > table.width:  # the weights are the easier unknowns
        return 0
    one_pass = 3 * len(table) * table.cost  # in random order, and with updates
    passes = NEWTON_STEPS * (STEP_OVERHEAD + one_pass / 2 + system_cost(table)) / one_pass
    return min(passes, MOST_PASSES) if passes >= LEAST_PASSES else 0
