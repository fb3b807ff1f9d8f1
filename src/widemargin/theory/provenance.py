"""What the wrappers around a model say about how it came from the data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators import VirtualSVC
from widemargin.estimators.classifier import MarginClassifier
from widemargin.estimators.delegation import wrapped
from widemargin.estimators.named_kernels import takes_gamma

PROBED_ROWS = 3
"""Rows that are transformed by themselves, to see whether the others had any part in that."""


@dataclass
class Provenance:
    """The innermost model, and every way in which the sample shaped it beyond its fit."""

    model: Any
    rows: Any
    """The training rows as it saw them."""
    candidates: int = 1
    """The preset settings among which the sample chose."""
    taints: dict[str, str] = field(default_factory=dict)
    """Why no bound from the training rows holds, and how to mend that."""
    virtual: bool = False
    transformers: list[Any] = field(default_factory=list)

    def transform(self, X: Any) -> Any:
        """Rows as the innermost model sees them."""
        for step in self.transformers:
            X = step.transform(X)
        return X


def trace(model: Any, X: Any) -> Provenance:
    """Unwrap the Pipelines, searches and virtual examples of a model that was fitted to `X`."""
    found = Provenance(model, X)
    while True:
        check_is_fitted(model)
        if isinstance(model, Pipeline):
            steps = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
            found.transformers += steps
            for step in steps:
                before, found.rows = found.rows, step.transform(found.rows)
                if _learns(step) or not _row_by_row(step, before, found.rows):
                    found.taints[f"{type(step).__name__} was fitted to these rows"] = (
                        "Fix the preparation in advance, or fit it on other rows and wrap it in "
                        "FrozenEstimator."
                    )
            model = model.steps[-1][1]
        elif (inner := wrapped(model)) is not None:
            _enter_wrapper(found, model)
            model = inner
        else:
            break
    found.model = model
    if takes_gamma(getattr(model, "kernel", None)) and getattr(model, "gamma", None) == "scale":
        found.taints['gamma="scale" was computed from these rows'] = (
            "Give gamma as a number chosen in advance."
        )
    if getattr(getattr(model, "kernel_", None), "learnt", False):
        found.taints["the kernel was made from data"] = "Use a kernel that is fixed in advance."
    if isinstance(model, MarginClassifier) and model.probability:
        why = "predict follows probabilities, not the machines' signs"
        found.taints[why] = "Fit with probability=False."
    return found


def _enter_wrapper(found: Provenance, model: Any) -> None:
    if isinstance(model, VirtualSVC):
        found.virtual = True
        found.taints["virtual examples are not independent rows"] = "Fit without virtual examples."
    elif isinstance(model, GridSearchCV | RandomizedSearchCV):
        found.candidates *= len(model.cv_results_["params"])
    elif count := getattr(model, "n_preset_candidates_", None):
        found.candidates *= count
    else:
        why = f"{type(model).__name__} drew its settings from these rows"
        found.taints[why] = "Search a grid that is fixed in advance."


def _learns(step: Any) -> bool:
    if isinstance(step, FrozenEstimator | PolynomialFeatures):
        return False
    return not hasattr(step, "__sklearn_tags__") or bool(get_tags(step).requires_fit)


def _row_by_row(step: Any, X: Any, transformed: Any) -> bool:
    """Whether a row's image ignores the other rows. `FunctionTransformer(scale)` does not."""
    first = np.arange(min(PROBED_ROWS, X.shape[0] if hasattr(X, "shape") else len(X)))
    with np.errstate(all="ignore"):
        parts = (
            step.transform(_safe_indexing(X.tocsr() if issparse(X) else X, first)),
            _safe_indexing(transformed.tocsr() if issparse(transformed) else transformed, first),
        )
    alone, among = (np.asarray(part.toarray() if issparse(part) else part) for part in parts)
    if alone.shape != among.shape or alone.dtype.kind != "f":
        return np.array_equal(alone, among)
    return bool(np.allclose(alone, among, rtol=1e-5, atol=1e-6 * np.abs(among).max(initial=0)))
