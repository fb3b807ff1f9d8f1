"""Refits that move only the rows nearest the margin, so that their kernel block can be stored."""

from dataclasses import replace

import numpy as np

from widemargin.gram import GramView
from widemargin.runtime.arrays import Flags, Indices, Matrix, Vector
from widemargin.solvers import Dual, Settings, Status, solve_stack


def refit_nearby(
    view: GramView, duals: Dual, beta: Vector, intercept: float, places: Indices, settings: Settings
) -> tuple[Matrix, Vector, Flags]:
    """Solve `duals`, which each lack the row at one of the `places`, from the full fit's `beta`.

    Return their coefficients, the output on each one's missing row, and whether each is optimal on
    the rows that were held still, too. The duals must have one group, and one variable a row.
    """
    count, product = len(places), np.empty(len(beta))
    view.multiply(product, beta)
    room = _room(duals, beta, product + intercept)[0]
    room[places] = -np.inf
    near, far = map(np.sort, np.split(room.argsort(), [view.block_limit]))
    part, own = view.subset(near), np.empty(len(near))
    part.multiply(own, beta[near])
    pull = product[near] - own
    smaller = replace(
        duals,
        linear=duals.linear[:, near] + pull,
        lower=duals.lower[:, near],
        upper=duals.upper[:, near],
        ridge=None if duals.ridge is None else duals.ridge[:, near],
        start=beta[None, near],
    )
    members = np.tile(np.arange(len(near)), (count, 1))
    found = solve_stack(part, members, smaller, settings, (beta[None, near], own[None]))

    coefficients, outputs = np.tile(beta, (2, count, 1))
    coefficients[:, near], outputs[:, near] = found.beta, found.product + pull
    outputs[:, far] = product[far] + (found.beta - beta[near]) @ view.rectangle(near, far)
    outputs -= found.levels
    missing = np.arange(count), places
    optimal = _room(duals, coefficients, outputs)[:, far].min(axis=1) >= -settings.tol / 2
    optimal &= (coefficients[missing] == 0) & [end is Status.OPTIMAL for end in found.status]
    return coefficients, outputs[missing], optimal


def _room(duals: Dual, beta: Matrix, outputs: Matrix) -> Matrix:
    """How far each output may shift before its coefficient has to move."""
    slope = outputs + duals.linear + (0 if duals.ridge is None else duals.ridge * beta)
    rise = np.where(beta < duals.upper, slope + np.where(beta < 0, -1, 1) * duals.tube, np.inf)
    fall = np.where(beta > duals.lower, np.where(beta > 0, -1, 1) * duals.tube - slope, np.inf)
    return np.asarray(np.minimum(rise, fall))
