"""Each machine's dual problem.

A row's cost is C times its weight, and an infinite cost makes its constraint hard. The last axis
runs over the training rows; any axis before it runs over separate machines.
"""

import math
from dataclasses import replace

import numpy as np

from widemargin.runtime.arrays import Matrix
from widemargin.solvers import Dual


def costs_of(C: float, weights: Matrix) -> Matrix:
    """C times each weight. A row without weight costs nothing, even at infinite C."""
    return C * weights if np.inf > C else np.where(weights > 0, np.inf, 0.0)


def hinge(signs: Matrix, costs: Matrix) -> Dual:
    """The soft margin: minimise |w|²/2 + Σ costᵢ · max(0, 1 - signᵢ f(xᵢ))."""
    reach = np.copysign(costs, signs)
    return Dual(linear=-signs, lower=np.minimum(reach, 0), upper=np.maximum(reach, 0))


def tube(targets: Matrix, costs: Matrix, epsilon: float) -> Dual:
    """The soft tube: minimise |w|²/2 + Σ costᵢ · max(0, |targetᵢ - f(xᵢ)| - ε)."""
    return Dual(linear=-targets, lower=-costs, upper=costs, tube=epsilon)


def squared(dual: Dual) -> Dual:
    """`hinge` or `tube` with each slack squared: the hard problem, on K + diag(1 / (2·cost))."""
    costs = np.maximum(dual.upper, -dual.lower)
    ridge = np.divide(0.5, costs, out=np.zeros(costs.shape), where=costs > 0)
    lower, upper = -costs_of(np.inf, -dual.lower), costs_of(np.inf, dual.upper)
    return replace(dual, lower=lower, upper=upper, ridge=ridge if ridge.any() else None)


def least_squares(targets: Matrix, costs: Matrix) -> Dual:
    """Minimise |w|²/2 + Σ costᵢ · (targetᵢ - f(xᵢ))² / 2."""
    return squared(tube(targets, costs / 2, 0.0))


def nu_margin(signs: Matrix, weights: Matrix, nu: float) -> Dual:
    """Minimise |w|²/2 - ν·ρ·Σ weightᵢ + Σ weightᵢ · max(0, ρ - signᵢ f(xᵢ)), over ρ too."""
    half = nu / 2 * _total(weights)
    start = _fill(weights * (signs > 0), half) - _fill(weights * (signs < 0), half)
    groups, flat = (signs > 0).astype(np.intp), np.zeros(signs.shape)
    return replace(hinge(signs, weights), linear=flat, groups=groups, start=start, free_scale=True)


def check_nu(nu: float, smallest: float, rivals: float, way_out: str) -> None:
    """Raise ValueError unless `nu_margin` is feasible for two sides with these total weights."""
    largest = 2 * smallest / (smallest + rivals) * (1 + 1e-12)
    if nu > largest:
        unit = 10.0 ** (math.floor(math.log10(largest)) - 5)
        raise ValueError(
            f"The specified nu is infeasible: got {nu}, but the classes' sizes allow "
            f"at most nu={largest // unit * unit:.6g}. {way_out}"
        )


def nu_tube(targets: Matrix, costs: Matrix, nu: float) -> Dual:
    """`tube`, with ε as one more unknown at the price ν·ε·Σ costᵢ. Each row has two variables."""
    half = _fill(costs, nu / 2 * _total(costs))
    signs = _join(np.ones(costs.shape), -np.ones(costs.shape))
    box, groups = hinge(signs, _join(costs, costs)), (signs > 0).astype(np.intp)
    return replace(box, linear=-_join(targets, targets), groups=groups, start=_join(half, -half))


def one_class(weights: Matrix, nu: float) -> Dual:
    """Minimise |w|²/2 - ν·ρ·Σ weightᵢ + Σ weightᵢ · max(0, ρ - ⟨w, φ(xᵢ)⟩), over ρ too."""
    total, zeros = nu * _total(weights), np.zeros(weights.shape)
    return Dual(
        zeros, lower=zeros, upper=np.minimum(weights, 2 * total), start=_fill(weights, total)
    )


def ball(diagonal: Matrix, costs: Matrix) -> Dual:
    """Minimise R² + Σ costᵢ · max(0, |φ(xᵢ) - a|² - R²), over the centre a and the radius R."""
    upper = np.minimum(costs, 2)  # the sum is 1, so a higher bound changes nothing
    return Dual(-diagonal / 2, lower=np.zeros(costs.shape), upper=upper, start=_fill(upper, 1.0))


def _total(values: Matrix) -> Matrix:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _join(first: Matrix, second: Matrix) -> Matrix:
    return np.concatenate([first, second], axis=-1)


def _fill(room: Matrix, total: Matrix | float) -> Matrix:
    """Pour `total` into as few rows as will hold it, spread evenly over the data."""
    order = (np.arange(room.shape[-1]) * 0.6180339887 % 1).argsort()
    ordered, filled = room[..., order], np.empty(room.shape)
    left = total - (ordered.cumsum(axis=-1) - ordered)
    dust = 1e-14 * total  # the running sum's rounding must not make a support vector
    filled[..., order] = np.where(left >= ordered - dust, ordered, left * (left > dust))
    return filled
