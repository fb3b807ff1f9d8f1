"""Numbers that tell rows, and whole data sets, apart. Storage plays no part in them."""

import zlib
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from widemargin.runtime.arrays import Data, Vector

ROUNDING = 1e-7
"""How far the same data may differ, for their size, after another pass through a Pipeline."""


def _irregular(places: Any) -> Vector:
    """A factor for each place, with no simple relation among any of them."""
    spread = np.sqrt(places + 2.5) * 7919.3
    return np.asarray(spread - np.floor(spread) + 0.5)


def row_fingerprints(X: Data, direction: Vector | None = None) -> Vector:
    """A number for each row, which equal rows share and others almost never do."""
    if X.dtype == object:
        return np.array([zlib.crc32(repr(row).encode()) for row in X], float)
    if issparse(X) and direction is None and X.shape[1] > X.nnz:
        entries = X.data * _irregular(X.indices), X.indices, X.indptr
        return np.asarray(csr_array(entries, X.shape).sum(axis=1))
    direction = _irregular(np.arange(X.shape[1])) if direction is None else direction
    return np.asarray(X @ direction if issparse(X) else np.einsum("ij,j->i", X, direction))


def digest(X: Data, targets: Any, weights: Vector) -> Vector:
    """A sum and a size for each of the rows, the targets and the weights."""
    with np.errstate(over="ignore", invalid="ignore"):
        parts = np.array([row_fingerprints(X), targets, weights])
        parts *= _irregular(np.arange(len(weights)))
        return np.array([parts.sum(axis=1), np.sqrt(np.einsum("ij,ij->i", parts, parts))])


def first_difference(ours: Vector, theirs: Vector) -> str | None:
    """Which argument of `fit` two digests differ in, if any."""
    differs = np.abs(ours[0] - theirs[0]) > ROUNDING * ours[1]
    return ("X", "y", "sample_weight")[differs.argmax()] if differs.any() else None
