"""Estimators that choose another estimator, and then answer for it."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.virtual import VirtualSVC


def _method(name: str) -> Any:
    def method(self: "Chooser", X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X)

    method.__name__, method.__doc__ = name, f"`{name}` of `best_estimator_`."
    return available_if(
        lambda self: hasattr(getattr(self, "best_estimator_", self._template), name)
    )(method)


def _attribute(name: str) -> Any:
    return property(
        lambda self: getattr(self.best_estimator_, name), doc=f"`{name}` of `best_estimator_`."
    )


class Chooser(BaseEstimator):  # type: ignore[misc]
    """Its fit leaves a `best_estimator_`, which is like its `_template`."""

    best_estimator_: Any

    @property
    def _template(self) -> Any:
        raise NotImplementedError

    predict = _method("predict")
    decision_function = _method("decision_function")
    predict_proba = _method("predict_proba")
    predict_log_proba = _method("predict_log_proba")
    classes_ = _attribute("classes_")
    n_features_in_ = _attribute("n_features_in_")
    feature_names_in_ = _attribute("feature_names_in_")
    n_iter_ = _attribute("n_iter_")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template).input_tags
        return tags


def wrapped(model: Any) -> Any:
    """The fitted estimator that answers for a search or a `VirtualSVC`, or else None."""
    if isinstance(model, VirtualSVC):
        return model.estimator_
    return getattr(model, "best_estimator_", None)


def innermost(model: Any) -> Any:
    """The estimator that gives a fitted model's predictions, from the same rows."""
    return model if (inner := wrapped(model)) is None else innermost(inner)
