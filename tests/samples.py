"""Seeded data sets."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import is_regressor


def clusters(rows=90, features=4, classes=2, *, distance=2.0, seed=0):
    """Overlapping Gaussian classes in random order, centred about `distance` apart."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    centres = rng.normal(size=(classes, features))
    centres -= centres.mean(axis=0)
    centres *= distance / np.sqrt(2 * centres.var(axis=0, ddof=1).sum())
    return centres[y] + rng.normal(size=(rows, features)), y


def wave(rows=90, features=4, *, seed=0):
    """A noisy sine along a random direction."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    along = X @ rng.normal(size=features)
    return X, np.sin(1.5 * along / along.std()) + 0.1 * rng.normal(size=rows)


def sample_for(model, rows=90, features=4, classes=3, *, seed=0):
    """Clusters for a classifier, or a wave for a regressor."""
    if hasattr(model, "decision_function"):
        return clusters(rows, features, classes, seed=seed)
    return wave(rows, features, seed=seed)


def thinned(X, density):
    """X with all but the largest `density` of its entries set to zero."""
    return np.where(np.abs(X) >= np.quantile(np.abs(X), 1 - density), X, 0.0)


def uneven_clusters(sizes, features=4, *, distance=2.0, seed=0):
    """Clusters with these numbers of rows."""
    X, y = clusters(max(sizes) * len(sizes), features, len(sizes), distance=distance, seed=seed)
    kept = np.sort(np.concatenate([np.flatnonzero(y == c)[:size] for c, size in enumerate(sizes)]))
    return X[kept], y[kept]


def data_file(name):
    """A real data set's path. The test is skipped if there is no folder of them."""
    if not (folder := os.environ.get("WIDEMARGIN_DATA")):
        pytest.skip("WIDEMARGIN_DATA does not name a folder of real data sets")
    return Path(folder, name)


every_path = pytest.mark.parametrize(
    ("rows", "cache_size"),
    [(120, None), (500, 0.3), (2600, None)],
    ids=["one call", "small blocks", "float32"],
)
"""Sizes and budgets that reach each way of solving."""


def documents(rows, features, words=12, *, seed=0):
    """Sparse rows of about unit length, and a noisy linear score."""
    rng = np.random.default_rng(seed)
    places = (
        np.arange(rows).repeat(words),
        rng.integers(features, size=rows * words, dtype=np.int32),
    )
    X = sp.csr_matrix(
        (rng.uniform(size=rows * words) * (3 / words) ** 0.5, places), (rows, features)
    )
    return X, X @ rng.normal(size=features) + 0.5 * rng.normal(size=rows)


def plane(rows, features, *, seed=0):
    """Dense rows, and a noisy linear score."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    return X, X @ rng.normal(size=features) / features**0.5 + 0.3 + 0.5 * rng.normal(size=rows)


def targets_for(model, score):
    """The score for a regressor, and otherwise its sign as a label."""
    return score if is_regressor(model) else 1 * (score > 0)


def long_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def untidy(X):
    """CSR with columns in reverse order, zeros stored, and each entry split in two halves."""
    rows, width = X.shape
    columns = np.tile(np.arange(width)[::-1], 2 * rows)
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    return sp.csr_matrix((halves, columns, 2 * width * np.arange(rows + 1)), shape=X.shape)


STORAGES = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "float32": lambda X: X.astype(np.float32),
    "int8": lambda X: X.astype(np.int8),
    "csr_matrix": sp.csr_matrix,
    "csc_array": sp.csc_array,
    "coo_array": sp.coo_array,
    "sparse float32": lambda X: sp.csr_array(X, dtype=np.float32),
    "long indices": long_indices,
    "untidy": untidy,
}
