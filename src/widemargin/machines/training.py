"""From a formulation to fitted machines, a batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from widemargin.gram import GramView
from widemargin.machines.held_out import held_out_outputs
from widemargin.runtime.arrays import Flags, Indices, Matrix, Precision, Vector
from widemargin.runtime.progress import Progress
from widemargin.solvers import Dual, Settings, Solutions, Status, solve_stack

Formulation = Callable[[Matrix, Matrix], Dual]
"""States the duals for a batch's targets and weights."""


class Batch(NamedTuple):
    """Machines that train on one view of the Gram matrix. Each array has a row for each machine.

    Rows are padded to one length, with member -1 and weight 0.
    """

    numbers: Indices
    members: Indices
    targets: Matrix
    weights: Matrix

    @classmethod
    def on_all_rows(cls, targets: Matrix, weights: Vector, numbers: Indices | None = None) -> Self:
        """A machine for each row of `targets`, on all the rows of the view."""
        targets = np.atleast_2d(targets)
        count, n = targets.shape
        members, weights = np.arange(n)[None].repeat(count, 0), weights[None].repeat(count, 0)
        return cls(np.arange(count) if numbers is None else numbers, members, targets, weights)


class Entries(NamedTuple):
    """The nonzeros of a table with a line for each machine, and a column for each Gram row."""

    machines: Indices
    rows: Indices
    values: Vector


@dataclass(frozen=True)
class Machines:
    """A batch's functions fₘ(x) = Σⱼ termsₘⱼ · k(xⱼ, x) + interceptₘ, and the facts about them."""

    batch: Batch
    terms: Entries
    bounded: Flags
    """For each term, whether its coefficient is as large as its cost allows."""
    slack: Entries
    intercepts: Vector
    norms: Vector
    """|w|."""
    widths: Vector
    """Half the distance between two groups' levels: the ρ or the ε that a ν machine finds."""
    gaps: Vector
    steps: Indices
    status: list[Status]
    precision: Precision
    held_out: Matrix | None = None
    """f on each member, as if that row had been left out. NaN where it is not known."""
    weights: dict[int, Vector] = field(default_factory=dict)
    """By number, w for the linear machines that were solved for it."""

    @classmethod
    def read(cls, gram: GramView, batch: Batch, duals: Dual, found: Solutions) -> Self:
        """The machines that these solutions describe."""
        beta, levels, (count, n) = found.beta, found.levels, batch.members.shape
        widths, own_levels = (levels[:, -1] - levels[:, 0]) / 2, levels
        if duals.groups is not None:
            own_levels = np.take_along_axis(levels, duals.groups, axis=1)
        slope = found.product + duals.linear - own_levels
        slack = (np.abs(slope) - duals.tube) * np.where(slope < 0, duals.upper > 0, duals.lower < 0)
        bounded = (beta == duals.upper) | (beta == duals.lower)
        squares = np.einsum("ij,ij->i", beta, found.product)
        if beta.shape[1] > n:  # two variables a row
            bounded = (bounded & (beta != 0)).reshape(count, -1, n).any(axis=1)
            beta, slack = beta.reshape(count, -1, n).sum(axis=1), slack.reshape(count, -1, n).max(1)
        scale, status = _scale(duals, found)
        used, loose = beta.nonzero(), (slack > 0).nonzero()

        def entries(table: Matrix, where: tuple[Indices, ...]) -> Entries:
            values = table[where] * scale[where[0]] if duals.free_scale else table[where]
            return Entries(batch.numbers[where[0]], gram.rows[batch.members[where]], values)

        intercepts = 0.0 - (levels[:, 0] + widths) * scale
        norms = np.sqrt(np.abs(squares)) * scale
        facts = intercepts, norms, widths, found.gaps, found.steps, status, found.precision
        weights = {batch.numbers[k]: w * scale[k] for k, w in found.weights.items()}
        for k, w in found.weights.items():
            norms[k] = np.linalg.norm(w) * scale[k]
        return cls(
            batch, entries(beta, used), bounded[used], entries(slack, loose), *facts, None, weights
        )


class Functions(NamedTuple):
    """A batch's machines at their barest, with a row for each."""

    coefficients: Matrix
    intercepts: Vector
    outputs: Matrix
    """f on each member, whether or not it had weight."""
    status: list[Status]
    precision: Precision


def _scale(duals: Dual, found: Solutions) -> tuple[Vector, list[Status]]:
    """The factor that puts each margin at 1, and the status once it is known to exist."""
    scale = np.ones(len(found.beta))
    if not duals.free_scale:
        return scale, found.status
    margins = (found.levels[:, 1] - found.levels[:, 0]) / 2
    clear = (margins > 0) & (found.gaps < 0.5)
    np.divide(1, margins, out=scale, where=clear)
    return scale, [
        s if ok or s.interrupted else Status.NO_MARGIN
        for s, ok in zip(found.status, clear, strict=True)
    ]


@dataclass(frozen=True)
class Trainer:
    """Fits batches of one kind of machine. Given each Gram row's fold, it also holds them out."""

    formulation: Formulation
    settings: Settings
    folds: Indices | None = None
    previous: csr_array | None = None
    """Coefficients to start from, with a line for each machine and a column for each Gram row."""
    progress: Progress | None = None

    def watched(self, batch: Batch) -> Settings:
        """The settings, with this batch's share of the progress bar."""
        watch = self.progress and self.progress.watcher(len(batch.numbers))
        return replace(self.settings, watch=watch) if watch else self.settings

    def guess(self, gram: GramView, batch: Batch) -> Matrix | None:
        """The previous coefficients of each machine's members."""
        if self.previous is None:
            return None
        table = self.previous[batch.numbers][:, gram.rows].toarray()
        return np.where(batch.members < 0, 0, np.take_along_axis(table, batch.members, axis=1))

    def __call__(self, gram: GramView, batch: Batch) -> Machines:
        """The machines of a batch."""
        duals = self.formulation(batch.targets, batch.weights)
        members, guess = batch.members, self.guess(gram, batch)
        if duals.linear.shape != members.shape:
            members, guess = np.tile(members, 2), None if guess is None else np.tile(guess, 2)
        start = None if guess is None else (guess, None)
        found = solve_stack(gram, members, duals, self.watched(batch), start)
        machines = Machines.read(gram, batch, duals, found)
        if self.folds is None or Status.UNBOUNDED in found.status:
            return machines
        scale = _scale(duals, found)[0][
            :, np.newaxis
        ]  # a ν machine is refitted at its equivalent C
        hinges = Dual(-batch.targets, duals.lower * scale, duals.upper * scale, ridge=duals.ridge)
        solved = found.beta * scale, found.product * scale, machines.intercepts
        outputs = held_out_outputs(
            gram, members, batch.weights, hinges, solved, self.folds, self.settings
        )
        return replace(machines, held_out=outputs)

    def functions(
        self,
        gram: GramView,
        batch: Batch,
        beta: Vector | None = None,
        parents: Indices | None = None,
    ) -> Functions:
        """A batch's bare functions, each started from its parent or from one `beta` for all."""
        duals, (count, n) = self.formulation(batch.targets, batch.weights), batch.members.shape
        members, guess = np.tile(batch.members, duals.linear.shape[1] // n), None
        if beta is not None:
            product = np.empty(n)
            gram.multiply(product, beta)
            halves = [beta] if members.shape[1] == n else [np.maximum(beta, 0), np.minimum(beta, 0)]
            guess = np.concatenate(halves)[None], np.tile(product, len(halves))[None]
        found = solve_stack(gram, members, duals, self.settings, guess, parents)
        scale, status = _scale(duals, found)
        intercepts = -found.levels.mean(axis=1) * scale
        coefficients = found.beta.reshape(count, -1, n).sum(axis=1) * scale[:, None]
        return Functions(
            coefficients,
            intercepts,
            found.product[:, :n] * scale[:, None] + intercepts[:, None],
            status,
            found.precision,
        )
