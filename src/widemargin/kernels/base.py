"""What every kernel is."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision
from widemargin.runtime.team import Team


@dataclasses.dataclass(frozen=True)
class Kernel(ABC):
    """A kernel. Subclasses are frozen dataclasses whose fields are the parameters."""

    @abstractmethod
    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        """The rows of `X`, ready for this kernel, in `precision` or better."""

    @property
    def definite(self) -> bool | None:
        """Whether every Gram matrix is positive semidefinite; None if that is unknown."""
        return True

    @property
    def reentrant(self) -> bool:
        """Whether several threads may evaluate the kernel at once."""
        return True

    def restrict(self, X: Data, rows: Indices) -> Data:
        """The training data with only these rows left in them."""
        return X[rows]

    def __call__(self, A: Any, B: Any = None) -> Matrix:
        """The matrix of k(a, b) over the rows of `A` and `B`, dense or sparse. `B` defaults to `A`."""
        A = _as_rows(A)
        B = A if B is None else _as_rows(B)
        if A.shape[1:] != B.shape[1:]:
            raise ValueError(f"A has {A.shape[1]} features, but B has {B.shape[1]}.")
        if not A.shape[0]:
            return np.empty((0, B.shape[0]))
        with Team() as team:
            left = self.prepare(A, np.float64, team)
            right = left if B is A else left.alike(B, team)
            return left.block(np.arange(A.shape[0]), right, np.arange(B.shape[0]), team)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name, as scikit-learn asks for them."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **changes: Any) -> Self:
        """A copy with some parameters changed."""
        if unknown := changes.keys() - self.get_params().keys():
            known = ", ".join(self.get_params()) or "none"
            raise ValueError(f"{self!r} has no parameter {min(unknown)!r}; it has {known}.")
        return dataclasses.replace(self, **changes)

    def __sklearn_clone__(self) -> Self:
        return self


def canonical(X: Any) -> Data:
    """A sparse matrix as CSR with sorted, distinct indices. The caller's is never changed."""
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.astype(float)
        X.sum_duplicates()
    return X


def _as_rows(X: Any) -> Data:
    X = canonical(csr_array(X)) if issparse(X) else np.asarray(X, float)
    if X.ndim != 2:
        raise ValueError(f"A kernel takes 2-D arrays with one example a row, not shape {X.shape}.")
    if not np.isfinite(X.data if issparse(X) else X).all():
        raise ValueError("A kernel takes finite numbers, but the input contains NaN or infinity.")
    return X
