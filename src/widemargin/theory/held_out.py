"""The evidence of a test set."""

import math
from typing import Any

import numpy as np

from widemargin.estimators.inputs import check_examples
from widemargin.machines.fingerprint import row_fingerprints
from widemargin.runtime.arrays import Vector
from widemargin.theory.bounds import binomial_bound, empirical_risk
from widemargin.theory.ledger import Ledger
from widemargin.theory.provenance import Provenance
from widemargin.theory.sample import Sample


def enter_test_set(
    ledger: Ledger, sample: Sample, origin: Provenance, predictions: Any, X: Any, y: Any
) -> dict[str, float]:
    """Enter the binomial bound for the `predictions` on test rows, and return their statistics."""
    y = np.asarray(y).ravel()
    if len(y) != len(predictions):
        raise ValueError(f"X_test has {len(predictions)} rows, but y_test has {len(y)}.")
    statistics = {}
    if sample.classifies:
        if not np.isin(y, sample.model.classes_).any():
            raise ValueError("y_test has none of the model's classes.")
        wrong = predictions != y
    else:
        statistics["test_mean_squared_error"] = empirical_risk(y, predictions, "squared")
        wrong = np.abs(y - predictions) > sample.epsilon
    seen, new = (
        row_fingerprints(check_examples(sample.model, sample.kernel, rows, reset=False))
        for rows in (origin.rows, origin.transform(X))
    )
    ledger.test_set(
        lambda delta: binomial_bound(int(wrong.sum()), len(y), delta),
        ["test rows repeat training rows"] * _repeats(seen, new),
    )
    return {"test_error": float(wrong.mean())} | statistics


def _repeats(seen: Vector, new: Vector) -> bool:
    """Independent rows repeat the training rows about as often as those repeat each other."""
    _, counts = np.unique(seen, return_counts=True)
    expected = 1 - np.sum(counts == 1) / len(seen)
    noise = 3 * math.sqrt(expected * (1 / len(new) + 1 / len(seen))) + 1 / len(seen)
    return bool(np.isin(new, seen).mean() > expected + noise)
