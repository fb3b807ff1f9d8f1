"""An independent audit of a fitted model, from its public attributes and in float64.

With g = Kβ, f = g + b and |w|² = β'g, a machine's objectives are

    P = |w|²/2 + C Σ lossᵢ        D = y'β - ε Σ|βᵢ| - |w|²/2

where the loss is (1 - yf)₊ with ε = 0 for classification, and (|y - f| - ε)₊ for regression.
To audit another estimator, add its objectives to OBJECTIVES.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.metrics.pairwise import pairwise_kernels

from .datasets import Array, Features

BLOCK_ENTRIES = 2**20  # kernel values held at once: memory against the speed of the product
DENSE_SHARE = 0.01  # above this share of non-zeros, a dense product beats a sparse one
ROUNDING = 1e-4  # the relative breach of a constraint that float32 arithmetic can explain


@dataclass(frozen=True)
class Machine:
    """One two-class or regression machine, over the rows that it was trained on."""

    y: Array
    beta: Array
    g: Array
    bias: float


def machines(model: Any, kernel: Any, X: Features, y: Array) -> Iterator[Machine]:
    """Split a model in scikit-learn's layout into its machines."""
    coefficients = model.dual_coef_.toarray() if issparse(model.dual_coef_) else model.dual_coef_
    betas = np.zeros((len(y), len(model.intercept_)))
    problems = []
    if getattr(model, "multiclass", "ovo") != "ovo":
        betas[model.support_] = coefficients.T
        problems = [(np.arange(len(y)), np.where(y == own, 1.0, -1.0)) for own in model.classes_]
    elif is_classifier(model):
        labels = np.searchsorted(model.classes_, y)
        owners = labels[model.support_]
        first_sign = -1.0 if len(model.classes_) == 2 else 1.0
        for pair, (first, second) in enumerate(combinations(range(len(model.classes_)), 2)):
            for owner, row in ((first, second - 1), (second, first)):
                betas[model.support_[owners == owner], pair] = coefficients[row, owners == owner]
            rows = np.flatnonzero((labels == first) | (labels == second))
            problems.append((rows, np.where(labels[rows] == first, first_sign, -first_sign)))
    else:
        betas[model.support_, 0] = coefficients[0]
        problems.append((np.arange(len(y)), y))

    g = _expansion(model, kernel, X, betas[model.support_])
    for index, (rows, targets) in enumerate(problems):
        yield Machine(targets, betas[rows, index], g[rows, index], float(model.intercept_[index]))


def relative_gaps(model: Any, estimator: str, parts: list[Machine]) -> list[float]:
    """(P - D) / P; infinite if β is infeasible, since D then bounds nothing."""
    if getattr(model, "multiclass", "") in ("crammer_singer", "weston_watkins"):
        objectives = [_joint(model, parts)]
    else:
        objectives = [OBJECTIVES[estimator](model, machine) for machine in parts]
    return [abs((primal - dual) / primal) for primal, dual in objectives]


def linear_objective(model: Any, X: Features, y: Array) -> float:
    """LIBLINEAR's primal, summed over the machines."""
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    slack = np.maximum(1 - signs * (X @ model.coef_.T + model.intercept_), 0)
    loss = (slack if model.loss == "hinge" else slack**2).sum()
    return float(
        ((model.coef_**2).sum() + model.intercept_ @ model.intercept_) / 2 + model.C * loss
    )


def _joint(model: Any, parts: list[Machine]) -> tuple[float, float]:
    signs, beta, g = (
        np.column_stack([getattr(m, name) for m in parts]) for name in ("y", "beta", "g")
    )
    own, f, half_norm = signs > 0, g + model.intercept_, (beta * g).sum() / 2
    margin = 1 if model.multiclass == "crammer_singer" else 2
    slack = np.maximum(margin + f - f[own][:, None], 0) * ~own
    loss = slack.max(axis=1).sum() if margin == 1 else slack.sum()
    return half_norm + model.C * loss, margin * beta[own].sum() - half_norm


def _nu_classification(model: Any, m: Machine) -> tuple[float, float]:
    """The model must be optimal for the C at which its coefficients add up to ν."""
    return _classification(SimpleNamespace(C=np.abs(m.beta).sum() / (model.nu * len(m.y))), m)


def _nu_regression(model: Any, m: Machine) -> tuple[float, float]:
    epsilon = np.quantile(np.abs(m.y - m.g - m.bias), 1 - model.nu)
    primal, dual = _regression(SimpleNamespace(C=model.C, epsilon=epsilon), m)
    return primal + model.C * model.nu * len(m.y) * epsilon, dual + epsilon * np.abs(m.beta).sum()


def _one_class(model: Any, m: Machine) -> tuple[float, float]:
    half_norm, loss = m.beta @ m.g / 2, np.maximum(-m.bias - m.g, 0).sum()
    return half_norm + model.nu * len(m.y) * m.bias + loss, -half_norm


def _classification(model: Any, m: Machine) -> tuple[float, float]:
    half_norm = m.beta @ m.g / 2
    loss = np.maximum(1 - m.y * (m.g + m.bias), 0).sum()
    feasible = _is_feasible(m.beta, np.minimum(model.C * m.y, 0), np.maximum(model.C * m.y, 0))
    dual = m.y @ m.beta - half_norm
    return float(half_norm + model.C * loss), float(dual) if feasible else -math.inf


def _regression(model: Any, m: Machine) -> tuple[float, float]:
    half_norm = m.beta @ m.g / 2
    loss = np.maximum(np.abs(m.y - m.g - m.bias) - model.epsilon, 0).sum()
    feasible = _is_feasible(m.beta, -model.C, model.C)
    dual = m.y @ m.beta - model.epsilon * np.abs(m.beta).sum() - half_norm
    return float(half_norm + model.C * loss), float(dual) if feasible else -math.inf


OBJECTIVES: dict[str, Callable[[Any, Machine], tuple[float, float]]] = {
    "SVC": _classification,
    "SVR": _regression,
    "NuSVC": _nu_classification,
    "NuSVR": _nu_regression,
    "OneClassSVM": _one_class,
}


def _is_feasible(beta: Array, lower: Array | float, upper: Array | float) -> bool:
    """Whether Σβ = 0 and lower ≤ β ≤ upper, up to rounding."""
    slack = ROUNDING * (upper - lower)
    in_box = np.all((lower - slack <= beta) & (beta <= upper + slack))
    return bool(in_box and abs(beta.sum()) <= ROUNDING * np.abs(beta).sum())


def _expansion(model: Any, kernel: Any, X: Features, weights: Array) -> Array:
    """K(X, support vectors) @ weights, a block of rows at a time."""
    if issparse(X) and X.nnz > DENSE_SHARE * math.prod(X.shape):
        X = X.toarray()
    vectors = X[model.support_]
    if callable(kernel):
        return kernel(X, vectors) @ weights
    params = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    step = max(1, BLOCK_ENTRIES // len(weights))
    blocks = (
        pairwise_kernels(X[start : start + step], vectors, kernel, filter_params=True, **params)
        for start in range(0, X.shape[0], step)
    )
    return np.vstack([block @ weights for block in blocks])
