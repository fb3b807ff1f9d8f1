"""Solve a set of machines on one Gram matrix, and join them into one expansion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from widemargin.gram import Gram, GramView
from widemargin.kernels.external import Precomputed
from widemargin.machines.expansion import Expansion
from widemargin.runtime.arrays import Indices, Precision, Vector
from widemargin.solvers import Dual, Settings, Status, solve


@dataclass(frozen=True)
class Machine:
    """One fitted function, f(x) = Σⱼ coefficients[j] · k(x[support[j]], x) + intercept."""

    support: Indices
    coefficients: Vector
    intercept: float
    gap: float = 0.0
    steps: int = 0
    status: Status = Status.OPTIMAL
    precision: Precision = np.float32

    @classmethod
    def constant(cls, value: float) -> Self:
        """The machine that answers `value` everywhere."""
        return cls(np.arange(0), np.empty(0), value)


def train(gram: GramView, dual: Dual, settings: Settings) -> Machine:
    """The machine that solves `dual`."""
    solution = solve(gram, dual, settings)
    used = solution.beta.nonzero()[0]
    return Machine(
        support=gram.rows[used],
        coefficients=solution.beta[used],
        intercept=0.0 - solution.levels[0],
        gap=solution.gap,
        steps=solution.steps,
        status=solution.status,
        precision=solution.precision,
    )


Trainer = Callable[[GramView, Vector, Vector], Machine]
"""Fits one machine to the targets, or signs, and the weights of a view's rows."""


def join(gram: Gram, machines: Sequence[Machine], origins: Indices, order: Indices) -> Expansion:
    """One expansion for all `machines`, with its vectors in the given `order` of the Gram's rows.

    `origins` numbers the Gram's rows as the caller does.
    """
    rows = np.concatenate([machine.support for machine in machines])
    support = order[np.bincount(rows, minlength=len(order))[order] > 0]
    places = np.empty(len(order), np.int32)
    places[support] = np.arange(len(support))
    values = np.concatenate([machine.coefficients for machine in machines])
    ends = np.cumsum([0, *(len(machine.support) for machine in machines)], dtype=np.int32)
    coefficients = csr_array((values, places[rows], ends), shape=(len(machines), len(support)))
    coefficients.sort_indices()
    if isinstance(gram.kernel, Precomputed):
        vectors = np.empty((0, 0))
    else:
        vectors = gram.X[support].astype(float, copy=False)
    intercepts = np.array([machine.intercept for machine in machines])
    double = any(machine.precision is np.float64 for machine in machines)
    precision = np.float64 if double else np.float32
    return Expansion(gram.kernel, vectors, origins[support], coefficients, intercepts, precision)
