"""A test of Mercer's condition on a sample."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.linalg import eigh

from widemargin.kernels.external import as_kernel
from widemargin.runtime.arrays import Matrix, Vector
from widemargin.runtime.blas import single_threaded

MOST_ROWS = 2000
"""Rows that are tested. The cost grows with their cube."""


@dataclass(frozen=True)
class MercerCheck:
    """What a sample says about a kernel. It is true unless the condition is refuted.

    A sample can refute the condition, and can never prove it.
    """

    symmetric: bool
    asymmetry: float
    """The largest |k(x, z) - k(z, x)|."""
    smallest_eigenvalue: float
    witness: Vector | None = field(repr=False)
    """Weights u on the rows, with Σ uᵢ uⱼ k(xᵢ, xⱼ) < 0, if there are any."""
    asymmetric_pair: tuple[int, int] | None
    """Two rows on which the kernel is not symmetric, if there are any."""

    @property
    def refuted(self) -> bool:
        """Whether the sample shows that this is no Mercer kernel."""
        return not self.symmetric or self.witness is not None

    def __bool__(self) -> bool:
        return not self.refuted


def check_mercer(kernel: Callable[[Any, Any], Any], X: Any) -> MercerCheck:
    """Test whether `kernel` is symmetric and positive semidefinite on the rows of `X`.

    Of more than 2,000 rows, that many are taken at even intervals.

    >>> from widemargin.kernels import Sigmoid
    >>> check = check_mercer(Sigmoid(), [[1], [2]])
    >>> check.refuted, round(check.smallest_eigenvalue, 6)
    (True, -0.090867)
    """
    kernel = as_kernel(kernel)
    X = kernel.check(X)
    if not (n := X.shape[0]):
        raise ValueError("check_mercer needs at least one row.")
    rows = np.linspace(0, n - 1, min(n, MOST_ROWS)).astype(np.intp)
    check = examine(kernel(X[rows]), 16 * len(rows) * float(np.finfo(float).eps))
    pair, witness = check.asymmetric_pair, check.witness
    return MercerCheck(
        check.symmetric,
        check.asymmetry,
        check.smallest_eigenvalue,
        None if witness is None else np.bincount(rows, witness, n).astype(float),
        None if pair is None else (int(rows[pair[0]]), int(rows[pair[1]])),
    )


@single_threaded()
def examine(K: Matrix, noise: float) -> MercerCheck:
    """Test a matrix. A fault smaller than `noise`, relative to the matrix, counts as rounding."""
    if not np.isfinite(K).all():
        raise ValueError("The kernel overflows float64 on these rows.")
    skew = np.abs(K - K.T)
    i, j = divmod(int(skew.argmax()), len(K))
    symmetric = bool(skew[i, j] <= noise * np.abs(K).max())
    K = (K + K.T) / 2
    spectrum, witness = np.linalg.eigvalsh(K), None
    if spectrum[0] < -noise * np.abs(spectrum).max():
        witness = eigh(K, subset_by_index=[0, 0])[1][:, 0]
    pair = None if symmetric else (i, j)
    return MercerCheck(symmetric, float(skew[i, j]), float(spectrum[0]), witness, pair)
