"""What every kernel is."""

import dataclasses
from abc import ABC, abstractmethod
from collections import defaultdict
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Data, Matrix, Precision
from widemargin.runtime.parameters import Rule
from widemargin.runtime.team import Team


@dataclasses.dataclass(frozen=True)
class Kernel(ABC):
    """A kernel. Subclasses are frozen dataclasses whose fields are the parameters.

    `k + l`, `k * l`, `2 * k` and `k.normalized()` are kernels too.
    """

    @abstractmethod
    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        """The rows of `X`, ready for this kernel, in `precision` or better."""

    def prepare_up_to_scale(self, X: Data, precision: Precision, team: Team) -> Points:
        """As `prepare`, for whichever positive multiple of this kernel is safest to compute."""
        return self.prepare(X, precision, team)

    def caution(self, X: Data) -> str | None:
        """What a user should hear before fitting to these rows, if anything."""
        return next(filter(None, (part.caution(X) for part in self.parts)), None)

    @property
    def parts(self) -> list["Kernel"]:
        """The kernels that this one is made of."""
        return [value for value in self.get_params(False).values() if isinstance(value, Kernel)]

    @property
    def definite(self) -> bool | None:
        """Whether every Gram matrix is positive semidefinite; None if that is unknown."""
        verdicts = {part.definite for part in self.parts}
        return False if False in verdicts else None if None in verdicts else True

    @property
    def takes_text(self) -> bool:
        """Whether an example is a string, and not a row of numbers."""
        return any(part.takes_text for part in self.parts)

    @property
    def learnt(self) -> bool:
        """Whether the kernel was made from data."""
        return any(part.learnt for part in self.parts)

    def check(self, X: Any) -> Data:
        """A user's examples as Data."""
        if self.takes_text:
            texts = np.asarray(X, object)
            texts = texts[:, 0] if texts.shape[1:] == (1,) else texts
            if texts.ndim != 1 or not all(isinstance(text, str) for text in texts):
                raise ValueError(f"{self!r} takes a list of strings, one for each example.")
            return texts
        X = canonical(csr_array(X)) if issparse(X) else np.asarray(X, float)
        if X.ndim != 2:
            raise ValueError(
                f"A kernel takes 2-D arrays with one example a row, not shape {X.shape}."
            )
        if not np.isfinite(X.data if issparse(X) else X).all():
            raise ValueError(
                "A kernel takes finite numbers, but the input contains NaN or infinity."
            )
        return X

    def __call__(self, A: Any, B: Any = None) -> Matrix:
        """The matrix of k(a, b) over the rows of `A` and of `B`, which defaults to `A`."""
        A = self.check(A)
        B = A if B is None else self.check(B)
        if A.shape[1:] != B.shape[1:]:
            raise ValueError(f"A has {A.shape[1]} features, but B has {B.shape[1]}.")
        if not (A.shape[0] and B.shape[0]):
            return np.empty((A.shape[0], B.shape[0]))
        with Team() as team:
            left = self.prepare(A, np.float64, team)
            right = left if B is A else left.alike(B, team)
            return left.block(np.arange(A.shape[0]), right, np.arange(B.shape[0]), team)

    def normalized(self) -> "Kernel":
        """This kernel, rescaled so that k(x, x) = 1."""
        return _composite().Normalized(self)  # type: ignore[no-any-return]

    def __add__(self, other: Any) -> Any:
        return _composite().Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Real):
            return _composite().Scaled(self, other)
        return _composite().Product(self, other) if isinstance(other, Kernel) else NotImplemented

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a NumPy number on the left defers to __rmul__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name. If `deep`, those of the parts follow, as `left__gamma`."""
        params = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        for name, part in list(params.items()):
            if deep and isinstance(part, Kernel):
                params |= {f"{name}__{key}": value for key, value in part.get_params().items()}
        return params

    def replace(self, **changes: Any) -> Self:
        """A copy with some parameters changed, by the names of `get_params`."""
        own = {name: value for name, value in changes.items() if "__" not in name}
        params, nested = self.get_params(False), defaultdict[str, dict[str, Any]](dict)
        for name, value in changes.items():
            part, _, key = name.partition("__")
            if part not in params or (key and not isinstance(own.get(part, params[part]), Kernel)):
                known = ", ".join(self.get_params()) or "none"
                raise ValueError(f"{self!r} has no parameter {name!r}; it has {known}.")
            if key:
                nested[part][key] = value
        own |= {part: own.get(part, params[part]).replace(**keys) for part, keys in nested.items()}
        return dataclasses.replace(self, **own)

    def __sklearn_clone__(self) -> Self:
        return self


KERNEL = Rule("a kernel object", lambda value: isinstance(value, Kernel))


def _composite() -> Any:
    from widemargin.kernels import composite  # its classes derive from Kernel

    return composite


def canonical(X: Any) -> Data:
    """A sparse matrix as CSR with sorted, distinct indices. The caller's is never changed."""
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.astype(float)
        X.sum_duplicates()
    return X
