"""Outputs on rows that were left out, for Platt's sigmoids, at a fraction of a fit's cost."""

from dataclasses import replace

import numpy as np

from widemargin.gram import GramView
from widemargin.runtime.arrays import Flags, Indices, Matrix, Vector
from widemargin.solvers import Dual, Settings, solve_stack

ON_MARGIN, NEAR = 0.01, 0.5
"""Rows that clear the margin by NEAR times the usual amount take no part in refits."""

LOOSENESS, LOOSEST = 30, 0.1
"""How much less exact a refit may be. It only supplies the data for a sigmoid."""

ENOUGH = 2000
"""Support vectors, held out, that settle a sigmoid. Further folds are not refitted."""


def loosened(settings: Settings) -> Settings:
    """The settings for a fold."""
    return replace(settings, tol=min(LOOSENESS * settings.tol, max(settings.tol, LOOSEST)))


def folds_to_refit(folds: Indices, support: int) -> int:
    """How many of the folds it takes to hold out enough of the `support` vectors."""
    count = int(folds.max()) + 1
    return min(count, -(-ENOUGH * count // max(support, 1)))


def _near(margins: Matrix, weights: Matrix) -> Flags:
    clear = margins - 1
    idle = weights * (clear > ON_MARGIN)
    usual = (clear * idle).sum(axis=1) / np.maximum(idle.sum(axis=1), np.finfo(float).tiny)
    return np.asarray(clear < ON_MARGIN + NEAR * np.minimum(usual, 1)[:, np.newaxis])


def held_out_outputs(
    gram: GramView,
    members: Indices,
    weights: Matrix,
    hinges: Dual,
    solved: tuple[Matrix, Matrix, Vector],
    folds: Indices,
    settings: Settings,
) -> Matrix:
    """Refit a stack of two-class duals without each fold, from their `solved` β, Kβ and intercepts.

    A row far from the margin keeps its own output, which leaving it out would not change. A row
    whose fold is not refitted gets NaN.
    """
    (beta, product, intercepts), signs = solved, -hinges.linear
    outputs = product + intercepts[:, np.newaxis]
    near = (_near(signs * outputs, weights) | (beta != 0)) & (weights > 0)
    count = folds_to_refit(folds, np.count_nonzero(beta, axis=1).max())
    folds = folds[gram.rows[members]]
    outputs[folds >= count] = np.nan

    # One problem for each machine and fold, with the machine's near rows at the front.
    order = np.argsort(~near, axis=1, kind="stable")[:, : near.sum(axis=1).max()]
    machine, fold = np.divmod(np.arange(len(members) * count), count)
    at = machine[:, np.newaxis], order[machine]
    held = near[at] & (folds[at] == fold[:, np.newaxis])
    for sign in 1, -1:  # a fold that holds a whole class cannot be left out
        held &= (near[at] & ~held & (signs[at] == sign)).any(axis=1, keepdims=True)
    lower, upper = np.where(held, 0, hinges.lower[at]), np.where(held, 0, hinges.upper[at])
    ridge = None if hinges.ridge is None else hinges.ridge[at]
    places = np.where(near[at], members[at], -1)
    if len(members) == 1:
        gram, places = gram.subset(places[0]), np.indices(places.shape)[1]

    refits = Dual(-signs[at], lower, upper, ridge=ridge)
    found = solve_stack(gram, places, refits, loosened(settings), (beta[at], product[at]))
    k, place = held.nonzero()
    outputs[machine[k], at[1][k, place]] = found.product[k, place] - found.levels[k, 0]
    return outputs
