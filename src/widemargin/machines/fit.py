"""Everything that a fit leaves behind, joined from its batches of machines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from widemargin.gram import Gram
from widemargin.kernels import Kernel
from widemargin.kernels.external import Precomputed
from widemargin.kernels.linear import Linear, Shifted
from widemargin.machines.expansion import Expansion
from widemargin.machines.training import Entries, Machines
from widemargin.runtime.arrays import Data, Flags, Indices, Vector
from widemargin.solvers import Status


@dataclass(frozen=True)
class Fit:
    """An expansion, with the geometry of each machine, and how its solve ended."""

    expansion: Expansion
    bounded: Flags
    """For each stored coefficient of the expansion, whether it is at its bound."""
    slack: Entries
    """By the caller's row numbers."""
    norms: Vector
    widths: Vector
    gaps: Vector
    steps: Indices
    status: Status
    """That of the machine that stopped furthest from its optimum."""
    definite: bool
    approximate: bool = False
    """Whether the expansion is in landmarks, and not in true support vectors."""

    def multipliers(self, rows: Indices) -> csr_array:
        """Each machine's dual coefficients on some of the caller's rows, as its solver had them."""
        table, support = self.expansion.coefficients, self.expansion.support
        # A ν classifier's coefficients were divided by its margin.
        values = table.data * np.where(self.widths > 0, self.widths, 1).repeat(
            np.diff(table.indptr)
        )
        shape = len(self.norms), max(support.max(initial=0), rows.max()) + 1
        return csr_array((values, support[table.indices], table.indptr), shape)[:, rows]

    @classmethod
    def join(
        cls,
        gram: Gram,
        batches: Sequence[Machines],
        constants: Vector,
        origins: Indices,
        order: Indices,
    ) -> Self:
        """Machine m answers `constants[m]` unless it is in one of the `batches`.

        Support vectors are listed in the given `order` of the Gram's rows, and `origins` numbers
        those rows as the caller does.
        """
        numbers, count = np.concatenate([m.batch.numbers for m in batches]), len(constants)

        def each(name: str, rest: NDArray[Any]) -> NDArray[Any]:
            rest[numbers] = np.concatenate([getattr(machines, name) for machines in batches])
            return rest

        terms, slack = _merge([m.terms for m in batches]), _merge([m.slack for m in batches])
        support = order[np.bincount(terms.rows, minlength=len(order))[order] > 0]
        places = np.empty(len(order), np.intp)
        places[support] = np.arange(len(support))
        places = places[terms.rows]
        sort = (terms.machines * len(support) + places).argsort(kind="stable")
        ends = terms.machines[sort].searchsorted(np.arange(count + 1))
        coefficients = csr_array((terms.values[sort], places[sort], ends), (count, len(support)))

        vectors = support_vectors(gram, support)
        double = any(machines.precision is np.float64 for machines in batches)
        expansion = Expansion(
            gram.kernel,
            vectors,
            origins[support],
            coefficients,
            each("intercepts", constants.copy()),
            np.float64 if double else np.float32,
            _weights(gram.kernel, coefficients, vectors, batches),
        )
        endings = [pair for m in batches for pair in zip(m.status, m.gaps.tolist(), strict=True)]
        status, _ = max(
            endings,
            key=lambda end: (end[0] is Status.UNBOUNDED, end[0] is not Status.OPTIMAL, end[1]),
        )
        return cls(
            expansion,
            np.concatenate([machines.bounded for machines in batches])[sort],
            slack._replace(rows=origins[slack.rows]),
            each("norms", np.zeros(count)),
            each("widths", np.zeros(count)),
            each("gaps", np.zeros(count)),
            each("steps", np.zeros(count, np.intp)),
            status,
            gram.definite,
        )


def support_vectors(gram: Gram, rows: Indices) -> Data:
    """A copy of some of the Gram's rows. A precomputed kernel has none."""
    vectors = np.empty((0, 0)) if isinstance(gram.kernel, Precomputed) else gram.X[rows]
    return vectors if vectors.dtype == object else vectors.astype(float, copy=False)


def _merge(parts: list[Entries]) -> Entries:
    return parts[0] if len(parts) == 1 else Entries(*map(np.concatenate, zip(*parts, strict=True)))


def _weights(
    kernel: Kernel, coefficients: csr_array, vectors: Data, batches: Sequence[Machines]
) -> csr_array | None:
    """Under the linear kernel, each machine's w."""
    if not isinstance(kernel, Linear):
        return None
    if isinstance(kernel, Shifted):
        vectors = csr_array(vectors) - csr_array(np.ones((vectors.shape[0], 1))) @ csr_array(
            kernel.centre[None]
        )
    known = {number: w for machines in batches for number, w in machines.weights.items()}
    count = coefficients.shape[0]
    if len(known) == count:
        return csr_array(np.array([known[m] for m in range(count)]))
    weights = csr_array(coefficients @ vectors)
    if known:
        weights = vstack(
            [csr_array(known[m][None]) if m in known else weights[[m]] for m in range(count)], "csr"
        )
    weights.sort_indices()  # dense and sparse rows are then summed in the same order
    return weights
