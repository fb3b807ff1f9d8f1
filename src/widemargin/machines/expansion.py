"""The fitted function. Every prediction goes through it."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from widemargin.gram.device import Device
from widemargin.kernels import Kernel, Linear
from widemargin.kernels.external import Precomputed
from widemargin.kernels.linear import Shifted
from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Vector
from widemargin.runtime.team import ALIGNMENT, Team
from widemargin.tiles.sweep import Weights

HOST = Device()

CHUNKS_PER_THREAD = 4
LEAST_CHUNK = 1e6
"""Cycles of kernel values that make a chunk worth its overhead."""


@dataclass(frozen=True)
class Expansion:
    """fₘ(x) = Σⱼ coefficients[m, j] · kernel(vectors[j], x) + intercepts[m], for each machine m.

    A support vector stands once, however many machines use it.
    """

    kernel: Kernel
    vectors: Data
    support: Indices
    """Which training row each vector was."""
    coefficients: csr_array
    intercepts: Vector
    precision: Precision
    weights: csr_array | None = None
    """Under the linear kernel, each machine's w, with f(x) = ⟨w, x⟩ + intercept."""
    own: float = 0.0
    """The factor on one more term, kernel(x, x)."""

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is derived: prepared points hold the address of compiled code."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def unshifted(self) -> "Expansion":
        """The same functions under the plain linear kernel, if training had moved the origin."""
        if self.weights is None or not isinstance(self.kernel, Shifted):
            return self
        return replace(
            self, kernel=Linear(), intercepts=self.intercepts - self.weights @ self.kernel.centre
        )

    def evaluate(
        self, X: Data, team: Team, finish: Callable[[Matrix], NDArray[Any]], device: Device = HOST
    ) -> Any:
        """`finish(values)` for all rows of `X`, in chunks, where `values[m, i]` is fₘ(xᵢ)."""
        n = X.shape[0]
        width = X.nnz // n if issparse(X) and device.skips_zeros else math.prod(X.shape[1:])
        step = device.chunk_values // (width + len(self.intercepts))
        if workers := device.workers:
            step = math.ceil(n / (math.ceil(n / (workers * (step + 1))) * workers))  # equal shares
            chunks = [X[start : start + step] for start in range(0, n, step)]
            found = device.farm(functools.partial(_with_team, self), _evaluate_chunk, chunks)
            return np.concatenate([finish(values) for values in found])
        points = self._points if device.native else self._prepare(self.precision, device, team)
        if n > ALIGNMENT and points and device.native:
            least = int(LEAST_CHUNK / (len(self.support) * points.cost))
            step = (
                min(step, max(n // (CHUNKS_PER_THREAD * team.size), least)) if n > least else step
            )
        step = (step // ALIGNMENT + 1) * ALIGNMENT
        if n <= step:
            return finish(self._values(points, X, team))
        return np.concatenate(
            team.map(
                lambda a: finish(self._values(points, X[a : a + step], team)), range(0, n, step)
            )
        )

    @property
    def _direct(self) -> bool:
        """Whether the values are one matrix product with the input."""
        return isinstance(self.kernel, Linear | Precomputed) and not self.own

    def _values(self, points: Points | None, X: Data, team: Team) -> Matrix:
        if self._direct:
            if isinstance(self.kernel, Linear):
                product = self.weights @ X.T
            else:
                product = self.coefficients @ X[:, self.support].T
            product = product.toarray() if issparse(product) else product
            return np.ascontiguousarray(product + self.intercepts[:, np.newaxis])
        values = self._sum(points, X, team)
        if not np.isfinite(values).all():  # rows far outside the training data
            far = np.flatnonzero(~np.isfinite(values).all(axis=0))
            values[:, far] = self._sum(self._prepare(np.float64), X[far], team)
            if not np.isfinite(values).all():
                raise ValueError(f"{self.kernel!r} overflows float64 on some rows of X.")
        return values

    def _sum(self, points: Points | None, X: Data, team: Team) -> Matrix:
        n = X.shape[0]
        values = self.intercepts[:, np.newaxis].repeat(n, axis=1)
        if points:
            rows, other = np.arange(len(self.support)), points.alike(X, team)
            points.add_product(self._weights, rows, other, np.arange(n), values, team)
            if self.own:
                values += self.own * other.diagonal
        return values

    def _prepare(
        self, precision: Precision, device: Device = HOST, team: Team | None = None
    ) -> Points | None:
        if self._direct or not len(self.support):
            return None
        return device.prepare(self.kernel, self.vectors, precision, team or Team(1))

    @functools.cached_property
    def _points(self) -> Points | None:
        return self._prepare(self.precision)

    @functools.cached_property
    def _weights(self) -> Weights:
        table = self.coefficients
        return Weights(
            np.array(table.data), table.indices.astype(np.intp), table.indptr.astype(np.intp)
        )


def _with_team(expansion: Expansion, team: Team) -> tuple[Expansion, Team]:
    return expansion, team


def _evaluate_chunk(state: tuple[Expansion, Team], X: Data) -> Matrix:
    return np.ascontiguousarray(state[0].evaluate(X, state[1], np.transpose).T)
