"""Empirical and true risk, as the sample grows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d, get_tags

from widemargin.runtime.arrays import Indices, Vector
from widemargin.runtime.parameters import COUNT, check_values
from widemargin.theory.bounds import DELTA, empirical_risk, vc_bound
from widemargin.theory.provenance import trace
from widemargin.theory.risk import best_guarantee
from widemargin.theory.sample import SUPPORTED

HELD_OUT_SHARE, STEPS = 0.25, 8


@dataclass(frozen=True)
class ConsistencyCurve:
    """Means over the repeats, for each size. The bound is NaN where there is none."""

    sizes: Indices
    empirical_risk: Vector
    risk: Vector
    bound: Vector


def consistency_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sizes: Sequence[int] | None = None,
    true_risk: Callable[[Any], float] | None = None,
    X_test: Any = None,
    y_test: Any = None,
    vc_dimension: float | None = None,
    delta: float = 0.05,
    n_repeats: int = 5,
    random_state: int | None = 0,
) -> ConsistencyCurve:
    """Fit on random samples of growing size, and follow the error rate or mean squared error.

    The risk is `true_risk(model)`, or else that on `X_test`, or else that on a quarter of the rows,
    which no sample draws on. The bound is `vc_bound` if a `vc_dimension` is given, and otherwise
    the best guarantee of `risk_report`.
    """
    check_values("consistency_curve", delta=(delta, DELTA), n_repeats=(n_repeats, COUNT))
    check_consistent_length(X, y)
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test must be given together.")
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError("consistency_curve draws rows, so it cannot take a precomputed kernel.")
    y, rng = column_or_1d(y), np.random.default_rng(random_state)
    classifies = is_classifier(estimator)
    if vc_dimension is not None and not (classifies and len(np.unique(y)) <= 2):
        raise ValueError("The VC bound is for two classes. Leave vc_dimension out.")
    pool = rng.permutation(len(y))
    if true_risk is None and X_test is None:
        held, pool = np.split(pool, [max(int(HELD_OUT_SHARE * len(y)), 1)])
        X_test, y_test = _safe_indexing(X, held), y[held]
    counts = (
        np.unique(np.geomspace(min(20, len(pool)), len(pool), STEPS).round())
        if sizes is None
        else np.asarray(sizes)
    )
    if not (len(counts) and 2 <= counts.min() <= counts.max() <= len(pool)):
        raise ValueError(
            f"sizes must be from 2 to {len(pool)}, the rows that there are to draw on."
        )

    def risk_on(model: Any, X: Any, y: Any) -> float:
        predictions = model.predict(X)
        return (
            float(np.mean(predictions != y))
            if classifies
            else empirical_risk(y, predictions, "squared")
        )

    def measure(n: int) -> tuple[float, float, float]:
        for _ in range(100):  # a sample of one class cannot be fitted
            rows = rng.choice(pool, n, replace=False)
            if not classifies or len(np.unique(y[rows])) > 1:
                break
        sample = _safe_indexing(X, rows), y[rows]
        model, bound = clone(estimator).fit(*sample), np.nan
        seen = risk_on(model, *sample)
        if vc_dimension is not None:
            bound = vc_bound(seen, vc_dimension, n, delta)
        elif classifies and isinstance(trace(model, sample[0]).model, SUPPORTED):
            bound = best_guarantee(model, *sample, delta).value
        return (
            seen,
            true_risk(model) if true_risk else risk_on(model, X_test, column_or_1d(y_test)),
            bound,
        )

    table = np.array([[measure(int(n)) for _ in range(n_repeats)] for n in counts]).mean(axis=1)
    return ConsistencyCurve(counts.astype(np.intp), *table.T)
