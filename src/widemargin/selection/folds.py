"""Held-out outputs for every fold and every C, from one Gram matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.gram import Gram, GramView
from widemargin.gram.workspace import LARGEST_BLOCK
from widemargin.machines.multiclass import Batches, OneVsOne, Scheme
from widemargin.machines.pairs import GROUP_ROWS
from widemargin.machines.training import Batch, Functions, Trainer
from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.solvers import Status
from widemargin.tiles.sweep import Weights

STACK_VALUES = 200_000
"""Roughly the coefficients in one batch's stack of folds and Cs."""

ONE_TASK = 300
"""Up to this many rows, the folds of a single machine are not worth a thread each."""


@dataclass(frozen=True)
class Folds:
    """For each fold, every row's weight in its training, and its test rows."""

    weights: Matrix
    tests: Sequence[Indices]


def fold_outputs(
    gram: Gram, scheme: Scheme | None, targets: Any, folds: Folds, Cs: Vector, trainer: Trainer
) -> tuple[list[Matrix], set[Status]]:
    """For each fold, outputs[C, machine, test row], and how the solves ended.

    `Cs` ascend, and `trainer` has C = 1. A classifier has a `scheme`, and rows sorted by class.
    """
    count, n = folds.weights.shape
    constants = np.zeros(1) if scheme is None else scheme.constants
    outputs = [np.tile(constants[:, None], (len(Cs), 1, len(test))) for test in folds.tests]
    endings: set[Status] = set()
    terms: list[list[tuple[Indices, Indices, Vector, Indices]]] = [[] for _ in range(count)]
    double = False

    def solve(view: GramView, batch: Batch, chosen: Indices) -> None:
        nonlocal double
        found = _along_paths(view, batch, folds.weights[chosen][:, view.rows], Cs, trainer)
        endings.update(found.status)
        double |= found.precision is np.float64
        shape = len(batch.numbers), len(chosen), len(Cs), -1
        for k, fold in enumerate(chosen):
            if not isinstance(scheme, OneVsOne):  # the solver's gradient holds the test rows too
                values = found.outputs.reshape(shape)[:, k][..., folds.tests[fold]]
                outputs[fold][:, batch.numbers] = values.transpose(1, 0, 2)
                continue
            outputs[fold][:, batch.numbers] = found.intercepts.reshape(shape)[:, k].transpose(
                1, 0, 2
            )
            table = found.coefficients.reshape(shape)[:, k]
            used, lines = table != 0, batch.numbers[:, None] + len(constants) * np.arange(len(Cs))
            rows = np.broadcast_to(view.rows[batch.members][:, None], table.shape)[used]
            terms[fold].append((lines.ravel(), used.sum(axis=2).ravel(), table[used], rows))

    # Larger groups mean fewer calls, but a batch holds all its pairs at every fold and C.
    affordable = int(STACK_VALUES / (len(constants) ** 0.5 * count * len(Cs)))
    group_rows = (
        min(max(affordable, GROUP_ROWS), LARGEST_BLOCK // 2) if n <= LARGEST_BLOCK else GROUP_ROWS
    )
    alone: Batches = [np.arange(n)], lambda _: Batch.on_all_rows(targets, np.ones(n))
    subsets, batch_of = alone if scheme is None else scheme.batches(targets, np.ones(n), group_rows)
    longest = max(map(len, subsets))
    # Each task makes its own kernel block, so folds are split up only as far as that pays.
    parts = (
        1 if len(subsets) >= count or n <= ONE_TASK else 2 if longest <= LARGEST_BLOCK else count
    )
    tasks = [
        (k, part)
        for k in range(len(subsets))
        for part in np.array_split(np.arange(count), min(parts, count))
    ]
    gram.map(
        lambda t, view: solve(view, batch_of(tasks[t][0]), tasks[t][1]),
        [subsets[k] for k, _ in tasks],
        apart=n > ONE_TASK,
    )

    # A pair's machine also votes on the other classes' rows, which were not in its problem.
    points = gram.points(np.float64 if double else gram.precision)
    for found, test, values in zip(terms, folds.tests, outputs, strict=True):
        if found:
            lines, lengths, coefficients, rows = map(np.concatenate, zip(*found, strict=True))
            weights, sums = (
                Weights(coefficients, rows, np.append(0, lengths.cumsum())),
                np.zeros((len(lines), len(test))),
            )
            points.add_product(weights, np.arange(n), points, test, sums, gram.team)
            values.reshape(-1, len(test))[lines] += sums
    return outputs, endings


def _along_paths(
    view: GramView, batch: Batch, weights: Matrix, Cs: Vector, trainer: Trainer
) -> Functions:
    """Solve by machine, fold and C. Each C starts from the last, or from the last fold's first."""
    steps, repeats = len(Cs), len(weights) * len(Cs)
    costs = weights[:, batch.members].transpose(1, 0, 2) * batch.weights[:, None]
    costs = (costs[:, :, None] * Cs[:, None]).reshape(-1, batch.members.shape[1])
    place = np.arange(len(costs))
    parents = np.where(place % steps, place - 1, np.where(place % repeats, place - steps, -1))
    members, targets = batch.members.repeat(repeats, axis=0), batch.targets.repeat(repeats, axis=0)
    return trainer.functions(view, Batch(place, members, targets, costs), parents=parents)
