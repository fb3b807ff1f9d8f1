"""Checks on users' data.

scikit-learn's checks handle every container and word the errors, but they take longer than a
small fit. So input that is plainly in order skips them.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin.kernels.base import Kernel, canonical
from widemargin.kernels.external import Function, holds_objects
from widemargin.runtime.arrays import Data, Flags, Indices, Vector
from widemargin.runtime.parameters import Rule, one_of

KEPT_DTYPES = [np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.uint8, np.bool_]
"""These convert to float64 a chunk at a time, so the whole input is never copied."""

FEW_CLASSES = 10
CLASS_WEIGHT = one_of("balanced", None) | Rule("a dict", lambda value: isinstance(value, Mapping))


def _is_plain(values: Any, ndim: int) -> bool:
    """Whether this is an ordinary, non-empty array of finite numbers."""
    if type(values) is not np.ndarray or values.ndim != ndim or not values.size:
        return False
    if values.dtype.kind == "f" and values.dtype.itemsize in (4, 8):
        return math.isfinite(np.einsum("ij->" if ndim == 2 else "i->", values))
    return values.dtype.kind in "biu"


def check_rows(estimator: Any, X: Any, *, reset: bool) -> Data:
    """`X` as Data. Its features are recorded if `reset`, and otherwise compared with the record."""
    plain = (
        X.format == "csr" and X.ndim == 2 and _is_plain(X.data, 1)
        if issparse(X)
        else _is_plain(X, 2)
    )
    if plain and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", None):
            return canonical(X) if issparse(X) else X
    X = validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=KEPT_DTYPES)
    return canonical(X) if issparse(X) else X


def check_examples(estimator: Any, kernel: Any, X: Any, *, reset: bool) -> Data:
    """As `check_rows`, unless the kernel takes strings, or is a function and is given objects."""
    if callable(kernel) and not isinstance(kernel, Kernel):
        kernel = Function(kernel)
    if isinstance(kernel, Function):
        objects = holds_objects(X) if reset else not hasattr(estimator, "n_features_in_")
    else:
        objects = isinstance(kernel, Kernel) and kernel.takes_text
    if not objects:
        return check_rows(estimator, X, reset=reset)
    for name in ("n_features_in_", "feature_names_in_") if reset else ():
        vars(estimator).pop(name, None)
    if not len(X := kernel.check(X) if kernel.takes_text else np.fromiter(X, object)):
        raise ValueError("X is empty, and at least one example is required.")
    return X


def _check_column(estimator: Any, y: Any, n: int, dtype: Any) -> NDArray[Any]:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if not _is_plain(y, 1):
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")
    if len(y) != n:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n} and {len(y)}.")
    return np.asarray(y, dtype)


def check_targets(estimator: Any, y: Any, n: int) -> Vector:
    """A regression's `n` targets."""
    return _check_column(estimator, y, n, np.float64)


def check_labels(estimator: Any, y: Any, n: int) -> tuple[NDArray[Any], Indices]:
    """The sorted classes, and the number of each of the `n` rows' class."""
    y = _check_column(estimator, y, n, None)
    whole = y.dtype.kind in "biu" or (y.dtype.kind == "f" and (y == np.trunc(y)).all())
    if not whole:
        check_classification_targets(y)
    classes = np.unique(y)
    if whole and len(classes) > max(FEW_CLASSES, n / 2):
        check_classification_targets(y)  # it warns that this looks like a regression
    return classes, classes.searchsorted(y)


def check_weights(sample_weight: Any, n: int) -> Vector:
    """The weights of `n` rows."""
    if sample_weight is None:
        return np.ones(n)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n} rows.")
    if weights[row := weights.argmin()] < 0:
        raise ValueError(f"sample_weight must not be negative, but row {row} has {weights[row]:g}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one weight must be above zero.")
    return np.asarray(weights)


class Classes(NamedTuple):
    """A classifier's checked labels and weights."""

    names: NDArray[Any]
    labels: Indices
    weights: Vector
    factors: Vector
    """What `class_weight` makes of each class."""
    present: Flags
    """Whether each class has any weight."""


def check_classes(estimator: Any, y: Any, sample_weight: Any, n: int) -> Classes:
    """The labels and weights of `n` rows, in which at least two classes count."""
    names, labels = check_labels(estimator, y, n)
    weights = check_weights(sample_weight, n)
    totals = np.bincount(labels, weights).astype(float)
    factors = _class_factors(estimator.class_weight, names, totals)
    present = totals * factors > 0
    if (count := np.count_nonzero(present)) < 2:
        why = "" if len(names) < 2 else " with weight above zero"
        raise ValueError(
            f"The number of classes has to be greater than one; got {count} class{why}."
        )
    return Classes(names, labels, weights, factors, present)


def _class_factors(class_weight: Any, classes: NDArray[Any], totals: Vector) -> Vector:
    """The factor on each class's weights, given their `totals` before it."""
    if not isinstance(class_weight, Mapping):
        factors = np.ones(len(classes))
        if class_weight == "balanced":
            np.divide(totals.sum() / np.count_nonzero(totals), totals, factors, where=totals > 0)
        return factors
    names = classes.tolist()
    # A fold may lack a class, so a stray key is taken for a typo only if a class also lacks a key.
    if (stray := class_weight.keys() - set(names)) and not class_weight.keys() >= set(names):
        raise ValueError(f"class_weight names {list(stray)}, but the classes are {names}.")
    factors = np.array([class_weight.get(name, 1) for name in names], float)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative. Got {class_weight!r}.")
    return factors
