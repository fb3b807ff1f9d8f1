"""Machines that learn all the classes' functions in one problem."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from widemargin.gram import Gram, GramView
from widemargin.gram.table import Table
from widemargin.kernels import Linear
from widemargin.machines.held_out import folds_to_refit, loosened
from widemargin.machines.multiclass import OneVsRest
from widemargin.machines.training import Batch, Entries, Machines, Trainer
from widemargin.runtime.arrays import Data, Flags, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.solvers import Dual, Settings, Solution, Status
from widemargin.solvers.joint import solve_jointly
from widemargin.solvers.linear import LinearSolution
from widemargin.solvers.linear.joint import (
    MOST_WEIGHTS,
    descend_crammer_singer,
    solve_crammer_singer,
)


class Joint(OneVsRest):
    """One function for each class, and the largest wins. Each row's coefficients sum to zero."""

    margin: ClassVar[float]
    biased: ClassVar[bool]

    def dual(self, own: Flags, costs: Matrix) -> Dual:
        """The problem, given whether each row is of each class, and a column of costs."""
        raise NotImplementedError

    def fit(self, gram: Gram, labels: Indices, weights: Vector, trainer: Trainer) -> list[Machines]:
        batch = self.batch(self.present.nonzero()[0], labels, weights)
        return [self._fit(gram.view(), batch, trainer)]

    def _fit(self, gram: GramView, batch: Batch, trainer: Trainer) -> Machines:
        own, weights = np.ascontiguousarray(batch.targets.T > 0), batch.weights[0]
        costs = trainer.formulation(np.ones(len(own)), weights).upper[:, np.newaxis]
        dual = self.dual(own, costs)
        if (guess := trainer.guess(gram, batch)) is not None:
            start = guess.T.clip(dual.lower, dual.upper)
            dual = replace(
                dual,
                start=start
                * (np.abs(start.sum(axis=1)) <= 1e-9 * np.abs(start).sum(axis=1))[:, None],
            )
        with np.errstate(invalid="ignore"):  # a problem with no solution ends at infinity
            found = solve_jointly(gram, dual, trainer.watched(batch), biased=self.biased)
        scores, count = found.product - found.levels, own.shape[1]
        slack = np.where(own, 0, self.margin + scores - scores[own][:, np.newaxis])

        def entries(table: Matrix) -> Entries:
            machines, rows = table.T.nonzero()
            return Entries(batch.numbers[machines], rows, table[rows, machines])

        bounded = (found.beta == dual.lower) | (found.beta == dual.upper)
        refit = trainer.folds is not None and found.status is not Status.UNBOUNDED
        return Machines(
            batch,
            entries(found.beta),
            bounded.T[found.beta.T != 0],
            entries(np.maximum(slack, 0)),
            0.0 - found.levels,
            np.sqrt(np.abs(np.einsum("ij,ij->j", found.beta, found.product))),
            np.zeros(count),
            np.full(count, found.gap),
            np.full(count, found.steps),
            [found.status] * count,
            found.precision,
            self._held_out(gram, own, costs, found, trainer).T if refit else None,
        )

    def _held_out(
        self, gram: GramView, own: Flags, costs: Matrix, found: Solution, trainer: Trainer
    ) -> Matrix:
        folds, scores = np.asarray(trainer.folds), found.product - found.levels
        count = folds_to_refit(folds, int(found.beta.any(axis=1).sum()))
        scores[folds >= count] = np.nan
        for fold in range(count):
            held = folds == fold
            held &= own[:, own[~held].any(axis=0)].any(axis=1)  # no class may leave as a whole
            start, product = found.beta * ~held[:, np.newaxis], found.product.copy()
            gram.add_changes(product, np.arange(len(held)), start - found.beta)
            dual = self.dual(own, np.where(held[:, np.newaxis], 0, costs))
            dual = replace(dual, start=start, start_product=product)
            again = solve_jointly(gram, dual, loosened(trainer.settings), biased=self.biased)
            scores[held] = again.product[held] - again.levels
        return scores


class CrammerSinger(Joint):
    """Minimise Σ |wₘ|²/2 + Σ costᵢ · max over rivals m of max(0, 1 + fₘ(xᵢ) - f_own(xᵢ))."""

    margin, biased = 1.0, False

    def dual(self, own: Flags, costs: Matrix) -> Dual:
        return Dual(
            np.where(own, -self.margin, 0), np.where(own, 0, -np.inf), np.where(own, costs, 0)
        )


class WestonWatkins(Joint):
    """Minimise Σ |wₘ|²/2 + Σ costᵢ · Σ over rivals m of max(0, 2 + fₘ(xᵢ) - f_own(xᵢ))."""

    margin, biased = 2.0, True

    def dual(self, own: Flags, costs: Matrix) -> Dual:
        return Dual(
            np.where(own, -self.margin, 0), np.where(own, 0, -costs), np.where(own, np.inf, 0)
        )


def linear_crammer_singer(
    X: Data,
    labels: Indices,
    costs: Vector,
    constant: float,
    settings: Settings,
    team: Team,
    guess: Matrix | None,
) -> list[LinearSolution]:
    """Each class's weights, with one more feature of value `constant`: the `guess`'s last row."""
    own, width = labels[:, np.newaxis] == np.unique(labels), X.shape[1]
    X, extra = Table.of(X, team, centred=False).matrix(), np.full((len(own), 1), constant)
    X = hstack([X, csr_array(extra)], "csr") if issparse(X) else np.hstack([X, extra])
    if X.shape[1] * own.shape[1] <= MOST_WEIGHTS:
        W, gap, rounds, status = solve_crammer_singer(X, own, costs, settings, team, guess)
    else:
        beta, gap, rounds, ending = descend_crammer_singer(X, own, costs, settings, team)
        if ending is None:
            dual = replace(
                CrammerSinger(own.any(axis=0)).dual(own, costs[:, np.newaxis]), start=beta
            )
            most = min(
                settings.max_steps * len(own), Settings.max_steps
            )  # its steps are single rows
            view = Gram(Linear(), X, team).view()
            found = solve_jointly(view, dual, replace(settings, max_steps=most), biased=False)
            beta, gap, ending = found.beta, found.gap, found.status
        W, status = X.T @ beta, ending
    return [
        LinearSolution(
            w[:width], -constant * w[width:], np.zeros(0), np.zeros(0), gap, rounds, status
        )
        for w in W.T
    ]
