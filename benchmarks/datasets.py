"""Data sets: real ones from the folder named by WIDEMARGIN_DATA, and seeded synthetic ones.

The folder holds `NAME.npz` (arrays X_train, y_train, X_test, y_test) for each numeric set, and
`NAME.train.svm.xz` with `NAME.test.svm.xz` (word counts in LIBSVM's format) for each text set.
"""

import csv
import lzma
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse
from sklearn.datasets import load_svmlight_files, make_classification, make_friedman1
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import MinMaxScaler, StandardScaler

Array: TypeAlias = NDArray[Any]
Features: TypeAlias = Array | csr_matrix


class MissingDataError(Exception):
    """A real data set is not on this machine."""


@dataclass(frozen=True)
class Split:
    """Training and test rows, with float64 features."""

    X_train: Features
    y_train: Array
    X_test: Features
    y_test: Array

    @property
    def megabytes(self) -> float:
        """The size of one copy of the training features."""
        X = self.X_train
        parts = (X.data, X.indices, X.indptr) if issparse(X) else (X,)
        return float(sum(part.nbytes for part in parts) / 2**20)

    def head(self, rows: int) -> Self:
        """Keep the first training rows."""
        return replace(self, X_train=self.X_train[:rows].copy(), y_train=self.y_train[:rows])

    def sample(self, rows: int) -> Self:
        """Keep a seeded random choice of training rows."""
        kept = np.random.default_rng(0).permutation(len(self.y_train))[:rows]
        return replace(self, X_train=self.X_train[kept], y_train=self.y_train[kept])

    def relabelled(self, function: Callable[[Array], Array]) -> Self:
        """Apply a function to both sets of labels."""
        return replace(self, y_train=function(self.y_train), y_test=function(self.y_test))

    def mapped(self, function: Callable[[Features], Features]) -> Self:
        """Apply a function to both feature matrices."""
        return replace(self, X_train=function(self.X_train), X_test=function(self.X_test))


def raw(name: str) -> Split:
    """The set as stored."""
    with np.load(_locate(f"{name}.npz")) as arrays:
        split = Split(arrays["X_train"], arrays["y_train"], arrays["X_test"], arrays["y_test"])
    return split.mapped(lambda X: np.ascontiguousarray(X, dtype=np.float64))


def sparse(name: str) -> Split:
    """The set as CSR matrices."""
    return raw(name).mapped(csr_matrix)


def ranged(name: str) -> Split:
    """Features scaled to [-1, 1] by their training ranges."""
    split = raw(name)
    return split.mapped(MinMaxScaler((-1, 1)).fit(split.X_train).transform)


def pixels(name: str, rows: int) -> Split:
    """The first training images, with 8-bit pixels scaled to [0, 1]."""
    return raw(name).head(rows).mapped(lambda X: X / 255)


def first(load: Callable[[str], Split], name: str, rows: int) -> Split:
    """A set's first training rows, and as many test rows."""
    split = load(name).head(rows)
    return replace(split, X_test=split.X_test[:rows], y_test=split.y_test[:rows])


def sequences(name: str) -> Split:
    """Strings, from the `class` and `sequence` columns of NAME.csv. Every fifth is a test row."""
    with _locate(f"{name}.csv").open() as file:
        y, X = np.array([(row["class"], row["sequence"]) for row in csv.DictReader(file)], object).T
    test = np.arange(len(y)) % 5 == 0
    return Split(X[~test], y[~test], X[test], y[test])


def few(load: Callable[[str], Split], name: str) -> Split:
    """200 of a set's training rows."""
    return load(name).sample(200)


def standardised(name: str) -> Split:
    """Features and targets scaled to zero mean and unit variance."""
    return _standardise(raw(name))


def tfidf(name: str) -> Split:
    """Sparse word counts, weighted by tf-idf."""
    train, test = (_locate(f"{name}.{part}.svm.xz") for part in ("train", "test"))
    with lzma.open(train) as train_file, lzma.open(test) as test_file:
        split = Split(*load_svmlight_files([train_file, test_file], zero_based=False))
    return split.mapped(TfidfTransformer().fit(split.X_train).transform)


def clusters(rows: int, features: int, noise: float = 0.0) -> Split:
    """Two classes of Gaussian clusters, with a share `noise` of the labels drawn at random."""
    total, informative = rows + rows // 4, min(features // 2, 50)
    X, y = make_classification(
        total, features, n_informative=informative, flip_y=noise, random_state=0
    )
    split = Split(X[:rows], y[:rows], X[rows:], y[rows:])
    return split.mapped(StandardScaler().fit(split.X_train).transform).mapped(np.ascontiguousarray)


def friedman(rows: int, features: int) -> Split:
    """Friedman's first regression problem, with unit noise."""
    X, y = make_friedman1(rows + rows // 4, features, noise=1.0, random_state=0)
    return _standardise(Split(X[:rows], y[:rows], X[rows:], y[rows:]))


def _standardise(split: Split) -> Split:
    y_train, y_test = split.y_train.astype(np.float64), split.y_test.astype(np.float64)
    mean, spread = y_train.mean(), y_train.std()
    split = replace(split, y_train=(y_train - mean) / spread, y_test=(y_test - mean) / spread)
    return split.mapped(StandardScaler().fit(split.X_train).transform)


def _locate(filename: str) -> Path:
    folder = os.environ.get("WIDEMARGIN_DATA")
    if not folder:
        raise MissingDataError("WIDEMARGIN_DATA is unset; set it to the folder of data sets")
    path = Path(folder, filename)
    if not path.is_file():
        raise MissingDataError(f"the folder named by WIDEMARGIN_DATA has no {filename}")
    return path
