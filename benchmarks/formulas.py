"""The kernels that scikit-learn lacks, as vectorised NumPy callables for it to use."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import euclidean_distances, laplacian_kernel, rbf_kernel

from .datasets import Array

Formula = Callable[[Array, Array], Array]

BLOCK_ROWS = 64  # so that the differences stay in the processor's cache


def _product(factor: Callable[[Array], Array], A: Array, B: Array) -> Array:
    K = np.ones((len(A), len(B)))
    for start in range(0, len(A), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        for a, b in zip(A[block].T, B.T, strict=True):
            K[block] *= factor(a[:, None] - b)
    return K


def _dirichlet(t: Array) -> Array:
    return 1 + 2 * np.cos(t)


def _cubic_spline(t: Array) -> Array:
    outer, inner = np.maximum(2 - np.abs(t), 0), np.maximum(1 - np.abs(t), 0)
    return (outer * outer * outer - 4 * inner * inner * inner) / 6


fourier: Formula = partial(_product, _dirichlet)
spline: Formula = partial(_product, _cubic_spline)
laplacian: Formula = partial(laplacian_kernel, gamma=0.3)


def kmod(A: Array, B: Array) -> Array:
    return np.expm1(4 / (euclidean_distances(A, B, squared=True) + 4)) / np.expm1(1)


def gaussian_plus_linear(A: Array, B: Array) -> Array:
    return rbf_kernel(A, B, gamma=1) + 0.1 * A @ B.T


def spectrum(A: Array, B: Array) -> Array:
    words = CountVectorizer(analyzer="char", ngram_range=(5, 5), lowercase=False, dtype=float)
    right = words.fit_transform(B).toarray()
    return (right if A is B else words.transform(A).toarray()) @ right.T
