"""How much a class of functions can express: dimensions, radii and shattering."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse import issparse

from widemargin.gram import Gram, GramView
from widemargin.kernels import (
    KMOD,
    Fourier,
    Gaussian,
    Kernel,
    Laplacian,
    Linear,
    Polynomial,
    check_mercer,
)
from widemargin.kernels.external import as_kernel
from widemargin.kernels.linear import recentred
from widemargin.machines.formulations import ball
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.parameters import NOT_NEGATIVE, WHOLE, check_values
from widemargin.runtime.team import Team
from widemargin.solvers import Settings, solve_stack

MOST_POINTS = 14
DEPENDENT = 1e-9
"""The relative size below which points count as affinely dependent."""


def feature_dimension(kernel: Kernel, n_features: int) -> float:
    """The affine dimension of a kernel's feature space; infinite where no formula is known."""
    if isinstance(kernel, Linear):
        return n_features
    if isinstance(kernel, Polynomial):
        degree = int(kernel.degree)
        if kernel.coef0 == 0 and degree:
            return math.comb(n_features + degree - 1, degree)
        return math.comb(n_features + degree, degree) - 1
    if isinstance(kernel, Fourier):
        return int((2 * int(kernel.order) + 1) ** n_features - 1)
    return math.inf


def vc_dimension(kernel: Any, n_features: int) -> float:
    """The VC dimension of a machine with this kernel and an intercept, whatever its margin.

    It is exact for linear and polynomial kernels, and infinite where no finite bound is known.

    >>> vc_dimension(Linear(), 2), vc_dimension(Polynomial(degree=2), 2)
    (3, 6)
    """
    check_values("vc_dimension", n_features=(n_features, WHOLE))
    return feature_dimension(as_kernel(kernel), int(n_features)) + 1


def margin_vc_dimension(radius: float, norm: float, dimension: float = math.inf) -> int:
    """min(⌈R²A²⌉, N) + 1, for points in a ball of radius R, with |w| ≤ A and |f| ≥ 1 on them.

    >>> margin_vc_dimension(1.5, 1, 10), margin_vc_dimension(1.5, 1, 1)
    (4, 2)
    """
    check_values("margin_vc_dimension", radius=(radius, NOT_NEGATIVE), norm=(norm, NOT_NEGATIVE))
    return int(min(math.ceil((radius * norm) ** 2 * (1 - 1e-9)), dimension)) + 1


def smallest_ball(
    gram: GramView, ridge: Vector | None = None, tol: float = 1e-5
) -> tuple[float, Vector]:
    """R², and the weights that make the centre, for the kernel matrix plus a `ridge`."""
    ridge = ridge if ridge is not None and ridge.any() else None  # the solvers divide by a ridge
    diagonal = gram.diagonal if ridge is None else gram.diagonal + ridge
    dual = replace(ball(diagonal, np.full(len(diagonal), np.inf)), ridge=ridge)
    found = solve_stack(gram, np.arange(len(diagonal))[None], dual, Settings(tol, polish=tol))
    weights, product = found.beta[0], np.empty(len(diagonal))
    gram.multiply(product, weights)
    product += 0 if ridge is None else ridge * weights
    # The furthest row sets the radius, so the ball holds every row however the solve has ended.
    return max(float((diagonal - 2 * product).max() + (weights * product).sum()), 0.0), weights


def enclosing_radius(kernel: Any, X: Any) -> float:
    """The radius of the smallest ball that holds the rows of `X` in the kernel's feature space.

    >>> round(enclosing_radius(Linear(), [[0], [2], [3]]), 6)
    1.5
    """
    kernel = as_kernel(kernel)
    X = kernel.check(X)
    with Team() as team:
        gram = Gram(recentred(kernel, X), X, team)
        if not gram.definite:
            raise ValueError(f"{kernel!r} is not positive definite, so it has no feature space.")
        return math.sqrt(smallest_ball(gram.view())[0])


@dataclass(frozen=True)
class Shattering:
    """What a machine can make of some points. It is true if every labelling is realisable."""

    realisable: int
    total: int
    counterexample: Indices | None
    """A labelling by ±1 that no machine separates."""

    def __bool__(self) -> bool:
        return self.counterexample is None


def shatters(kernel: Any, points: Any) -> Shattering:
    """Try every labelling of at most 14 points on a machine with this kernel and an intercept.

    >>> shatters(Linear(), [[0, 0], [1, 1], [0, 1], [1, 0]])
    Shattering(realisable=14, total=16, counterexample=array([ 1,  1, -1, -1]))
    """
    kernel = as_kernel(kernel)
    points = kernel.check(points)
    if not 0 < (n := points.shape[0]) <= MOST_POINTS:
        raise ValueError(
            f"shatters takes 1 to {MOST_POINTS} points, not {n}: n have 2ⁿ labellings."
        )
    # By Radon's theorem a labelling fails just when it has the signs of an affine dependence.
    labellings, fails = np.arange(2**n), np.zeros(2**n, bool)
    for positive, negative in _circuits(_value_space(kernel, points)):
        seen = labellings & (positive | negative)
        fails |= (seen == positive) | (seen == negative)
    example = 2 * (fails.argmax() >> np.arange(n) & 1) - 1 if fails.any() else None
    return Shattering(int((~fails).sum()), 2**n, example)


def count_labellings(kernel: Any, points: Any) -> int:
    """How many labellings of at most 14 points a machine with this kernel can realise."""
    return shatters(kernel, points).realisable


def _value_space(kernel: Kernel, points: Data) -> Matrix:
    """An orthonormal basis of the values that machines can take on the points.

    A Gram matrix squares the condition number, so kernels that are known go without one.
    """
    ones = np.ones((points.shape[0], 1))
    if isinstance(kernel, Linear | Polynomial | Gaussian | Laplacian | KMOD):
        X = (
            points[:, np.unique(points.indices)].toarray()
            if issparse(points) and np.ndim(kernel.scale) == 0
            else points
        )
        X = X.toarray() if issparse(X) else X
        X = X * (np.asarray(kernel.scale) > 0)
        if not isinstance(
            kernel, Linear | Polynomial
        ):  # strictly definite: only equal points are tied
            return _basis(np.all(X[:, None] == X, axis=2) * 1.0)
        degree, whole = (
            (int(kernel.degree), kernel.coef0 != 0) if isinstance(kernel, Polynomial) else (1, True)
        )
        X = X - X[0] if whole else X
        X = X / np.maximum(np.abs(X).max(axis=0, initial=0), 1e-300)
        factors, space = _basis(np.hstack([ones, X]) if whole else X), ones
        for _ in range(degree):
            space = _basis((space[:, :, None] * factors[:, None, :]).reshape(len(ones), -1))
        return _basis(np.hstack([ones, space]))
    if not check_mercer(kernel, points):
        raise ValueError(f"{kernel!r} is not positive semidefinite on these points.")
    return _basis(np.hstack([ones, linalg.orth(kernel(points), 1e-13)]))


def _basis(columns: Matrix) -> Matrix:
    return np.asarray(linalg.orth(columns, DEPENDENT))


def _circuits(space: Matrix) -> set[tuple[int, int]]:
    """The positive and the negative points, as bit masks, of each minimal affine dependence."""
    n, rank = space.shape
    if rank == n:
        return set()
    subsets = np.array(list(combinations(range(n), rank + 1)))
    left, sizes, _ = np.linalg.svd(space[subsets])
    spanning = sizes[:, -1] > DEPENDENT
    dependences, bits = left[spanning, :, -1], 1 << subsets[spanning]
    masks = (((sign * dependences > DEPENDENT) * bits).sum(axis=1).tolist() for sign in (1, -1))
    return set(zip(*masks, strict=True))
