"""The fitted function. Every prediction goes through it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from widemargin.kernels import Kernel, Linear
from widemargin.kernels.external import Precomputed
from widemargin.kernels.linear import Shifted
from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Vector
from widemargin.runtime.team import ALIGNMENT, Team
from widemargin.tiles.sweep import Weights

CHUNK_VALUES = 2**18
"""Features and outputs in one chunk of a prediction: fewer calls, against staying in cache."""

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

    def evaluate(self, X: Data, team: Team, finish: Callable[[Matrix], NDArray[Any]]) -> Any:
        """`finish(values)` for all rows of `X`, in chunks, where `values[m, i]` is fₘ(xᵢ)."""
        n = X.shape[0]
        width = X.nnz // n if issparse(X) else X.size // n
        step = CHUNK_VALUES // (width + len(self.intercepts))
        if n > ALIGNMENT and self._points:
            least = int(LEAST_CHUNK / (len(self.support) * self._points.cost))
            step = (
                min(step, max(n // (CHUNKS_PER_THREAD * team.size), least)) if n > least else step
            )
        step = (step // ALIGNMENT + 1) * ALIGNMENT
        if n <= step:
            return finish(self._values(X, team))
        chunks = team.map(lambda a: finish(self._values(X[a : a + step], team)), range(0, n, step))
        return np.concatenate(chunks)

    @property
    def _direct(self) -> bool:
        """Whether the values are one matrix product with the input."""
        return isinstance(self.kernel, Linear | Precomputed) and not self.own

    def _values(self, X: Data, team: Team) -> Matrix:
        if self._direct:
            if isinstance(self.kernel, Linear):
                product = self.weights @ X.T
            else:
                product = self.coefficients @ X[:, self.support].T
            product = product.toarray() if issparse(product) else product
            return np.ascontiguousarray(product + self.intercepts[:, np.newaxis])
        values = self._sum(self._points, X, team)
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

    def _prepare(self, precision: Precision) -> Points | None:
        return self.kernel.prepare(self.vectors, precision, Team(1)) if len(self.support) else None

    @functools.cached_property
    def _points(self) -> Points | None:
        return None if self._direct else self._prepare(self.precision)

    @functools.cached_property
    def _weights(self) -> Weights:
        table = self.coefficients
        return Weights(
            np.array(table.data), table.indices.astype(np.intp), table.indptr.astype(np.intp)
        )
