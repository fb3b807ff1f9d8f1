"""How good predictions are, how sure one can be of that, and what doing nothing would score."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import special

from widemargin.tables.settings import CONFIDENCE
from widemargin.theory import binomial_bound


def trivial_guess(task: str, truth: Any) -> Any:
    """The best prediction that ignores the features: the commonest class, or the mean."""
    return float(truth.mean()) if task == "regression" else Counter(truth).most_common(1)[0][0]


def score(task: str, truth: Any, predictions: Any, guess: Any) -> dict[str, Any]:
    """The scores, in JSON's types, beside those of always predicting `guess`."""
    n = len(predictions)
    if task == "regression":
        return {"rows": n, **_regression(truth, predictions, guess)}
    wrong = predictions == "outlier" if task == "novelty" else predictions != truth
    errors = int(wrong.sum())
    scores = {
        "rows": n,
        "errors": errors,
        "error": errors / n,
        "error_bound": binomial_bound(errors, n, 1 - CONFIDENCE),
    }
    if task == "novelty":
        return scores
    counts, missed = Counter(truth), Counter(truth[wrong])
    classes = [
        {"label": label, "rows": count, "recall": 1 - missed[label] / count}
        for label, count in counts.items()
    ]
    return scores | {
        "balanced_accuracy": float(np.mean([each["recall"] for each in classes])),
        "baseline": {"prediction": guess, "error": 1 - counts[guess] / n},
        "classes": classes,
    }


def _regression(truth: Any, predictions: Any, guess: float) -> dict[str, Any]:
    """The bound is Student's on the mean square, so it is only approximate."""
    squares, n, bound = (truth - predictions) ** 2, len(truth), None
    mean = float(squares.mean())
    if n > 1:
        spread = (squares / (mean or 1)).std(ddof=1) / np.sqrt(n)
        bound = float(np.sqrt(mean * (1 + special.stdtrit(n - 1, CONFIDENCE) * spread)))
    return {
        "rmse": mean**0.5,
        "rmse_bound": bound,
        "mae": float(np.abs(truth - predictions).mean()),
        "r2": float(1 - mean / truth.var()) if truth.var() else None,
        "baseline": {"prediction": guess, "rmse": float(np.sqrt(np.mean((truth - guess) ** 2)))},
    }
