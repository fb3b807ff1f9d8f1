"""Known invariances, taught by virtual support vectors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.classifier import KernelClassifier
from widemargin.estimators.inputs import check_examples, check_labels, check_weights
from widemargin.runtime.arrays import Data
from widemargin.runtime.parameters import FINITE, WHOLE, Rule, check_parameters

_RULES = {
    "estimator": Rule(
        "a widemargin kernel classifier, without a precomputed kernel",
        lambda value: isinstance(value, KernelClassifier) and not value._precomputed,
    ),
    "transforms": Rule(
        "a list of functions",
        lambda value: isinstance(value, Sequence) and all(map(callable, value)),
    ),
}


def _delegated(name: str) -> Any:
    def method(self: "VirtualSVC", X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, name)(
            check_examples(self, self.estimator_.kernel_, X, reset=False)
        )

    method.__name__, method.__doc__ = name, f"`{name}` of the second fit."
    return available_if(lambda self: hasattr(self.estimator, name))(method)


@dataclass(eq=False, repr=False)
class VirtualSVC(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit, add transformed copies of the support vectors, and fit again.

    A copy has its original's label and weight. The second fit keeps the first one's kernel and
    class weights, so `gamma="scale"` and `class_weight="balanced"` see only the real rows.

    Parameters
    ----------
    estimator : SVC, NuSVC or LSSVC
        The classifier to fit. It is cloned.
    transforms : list of callables
        Each maps rows to as many rows of the same classes. `image_shifts` makes such a list.

    Attributes
    ----------
    estimator_ : classifier
        The second fit. Its rows are the real ones, and then each transform's copies.
    n_virtual_ : int
        The number of rows that were added.

    Examples
    --------
    >>> from widemargin import SVC
    >>> model = VirtualSVC(SVC(gamma=1), [np.negative]).fit([[0], [3]], ["near", "far"])
    >>> model.predict([[-3]]).tolist()
    ['far']
    """

    estimator: Any
    transforms: Sequence[Callable[[Any], Any]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` and labels `y`, and again with the copies."""
        check_parameters(self, _RULES)
        X = check_examples(self, self.estimator.kernel, X, reset=True)
        classes, labels = check_labels(self, y, X.shape[0])
        weights = check_weights(sample_weight, len(labels))
        model = clone(self.estimator).fit(X, classes[labels], weights)
        support, model._real_digest = model.support_, model._digest
        parts = [X, *(_copies(transform, model.support_vectors_) for transform in self.transforms)]
        origins = np.concatenate([np.arange(len(labels)), np.tile(support, len(self.transforms))])
        if any(map(sparse.issparse, parts)):
            X = sparse.vstack([sparse.csr_array(part) for part in parts])
        else:
            X = np.concatenate(parts)
        factors = dict(zip(classes.tolist(), model.class_weight_.tolist(), strict=True))
        model.set_params(kernel=model.kernel_, class_weight=model.class_weight and factors)
        self.estimator_ = model.fit(X, classes[labels[origins]], weights[origins])
        self.classes_, self.n_virtual_ = classes, len(origins) - len(labels)
        return self

    predict = _delegated("predict")
    decision_function = _delegated("decision_function")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags


def _copies(transform: Callable[[Any], Any], vectors: Data) -> Data:
    copies = transform(vectors.copy())
    copies = copies if sparse.issparse(copies) else np.asarray(copies, vectors.dtype)
    if copies.shape != vectors.shape:
        raise ValueError(
            f"{transform!r} must keep the shape {vectors.shape}, not make {copies.shape}."
        )
    return copies


@dataclass(frozen=True)
class ImageShift:
    """Moves flattened images of `shape` by whole pixels. New pixels have the value `fill`."""

    shape: tuple[int, ...]
    down: int
    right: int
    fill: float = 0.0

    def __post_init__(self) -> None:
        sized = Rule(
            "(height, width) or (height, width, channels)",
            lambda shape: len(shape) in (2, 3) and all(WHOLE.accepts(n) and n for n in shape),
        )
        check_parameters(self, {"shape": sized, "fill": FINITE})

    def __call__(self, X: Any) -> Data:
        """The shifted rows."""
        X = X if sparse.issparse(X) else np.asarray(X, float)
        if X.shape[1:] != (math.prod(self.shape),):
            raise ValueError(
                f"Rows of shape {X.shape[1:]} are not flattened images of {self.shape}."
            )
        rows = sparse.eye_array(self.shape[0], k=self.down)
        columns = sparse.eye_array(self.shape[1], k=self.right)
        move = sparse.kron(sparse.kron(rows, columns), sparse.eye_array(math.prod(self.shape[2:])))
        fills = self.fill * (move.sum(axis=0) == 0)
        if sparse.issparse(X):
            ones = sparse.csr_array(np.ones((X.shape[0], 1)))
            return X @ move + ones @ sparse.csr_array(fills[np.newaxis])
        return X @ move + fills


def image_shifts(shape: Sequence[int], fill: float = 0.0) -> list[ImageShift]:
    """The four shifts by one pixel, for images of `shape` whose background is `fill`.

    >>> [shift([[1, 2, 3, 4]]).tolist() for shift in image_shifts((2, 2))][::3]
    [[[3.0, 4.0, 0.0, 0.0]], [[0.0, 1.0, 0.0, 3.0]]]
    """
    return [ImageShift(tuple(shape), *step, fill) for step in ((-1, 0), (1, 0), (0, -1), (0, 1))]
