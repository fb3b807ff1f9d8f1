"""Nyström's approximation: a linear machine on the rows' projections onto a few landmarks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from widemargin.gram import Gram
from widemargin.kernels import Linear
from widemargin.machines.expansion import Expansion
from widemargin.machines.fingerprint import row_fingerprints
from widemargin.machines.fit import Fit, support_vectors
from widemargin.runtime.arrays import Indices, Matrix
from widemargin.runtime.blas import single_threaded

CHUNK_ROWS = 2048
NEGLIGIBLE = 1e-10
"""The share of the largest eigenvalue below which a direction among the landmarks is dropped."""


@dataclass(frozen=True)
class Landmarks:
    """Some `rows` of a Gram matrix. k(x, rows) @ whitening has orthonormal features."""

    gram: Gram
    rows: Indices
    whitening: Matrix

    @classmethod
    def of(cls, gram: Gram, count: int) -> Self:
        """A seeded draw of at most `count` distinct rows."""
        if not gram.definite:
            raise ValueError(
                f"n_landmarks needs a positive definite kernel, which {gram.kernel!r} is not."
            )
        _, distinct = np.unique(row_fingerprints(gram.X), return_index=True)
        rows = np.sort(np.random.default_rng(0).permutation(distinct)[:count])
        points = gram.points(np.float64)
        with single_threaded():
            spectrum, axes = np.linalg.eigh(points.block(rows, points, rows, gram.team))
        kept = spectrum > max(NEGLIGIBLE * spectrum[-1], 0)
        return cls(
            gram,
            rows,
            axes[:, kept] / np.sqrt(spectrum[kept]) if kept.any() else np.zeros((len(rows), 1)),
        )

    @single_threaded()
    def features(self) -> Matrix:
        """Every row's projection."""
        n, points, team = self.gram.X.shape[0], self.gram.points(np.float64), self.gram.team
        out = np.empty((n, self.whitening.shape[1]))

        def project(start: int) -> None:
            chunk = np.arange(start, min(start + CHUNK_ROWS, n))
            np.matmul(
                points.block(chunk, points, self.rows, team),
                self.whitening,
                out[start : start + CHUNK_ROWS],
            )

        team.map(project, range(0, n, CHUNK_ROWS))
        return out

    def restore(self, linear: Fit, origins: Indices) -> Fit:
        """A fit on the features, as an expansion in the landmarks."""
        found = linear.expansion
        coefficients = csr_array(csr_array(found.weights) @ self.whitening.T)
        vectors = support_vectors(self.gram, self.rows)
        weights = (
            csr_array(coefficients @ vectors) if isinstance(self.gram.kernel, Linear) else None
        )
        expansion = Expansion(
            self.gram.kernel,
            vectors,
            origins[self.rows],
            coefficients,
            found.intercepts,
            np.float64,
            weights,
        )
        return replace(
            linear, expansion=expansion, bounded=np.zeros(coefficients.nnz, bool), approximate=True
        )
