"""Checks on a stored preparation, which may have come from anywhere."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar, get_args

import numpy as np
from sklearn.base import is_classifier, is_regressor

from widemargin.tables.layout import DateOrder, Mark
from widemargin.tables.settings import Task
from widemargin.tables.steps import Indexed, Step, String, Text
from widemargin.tables.target import Target

Record = TypeVar("Record")


def _finite(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)


def _names(value: Any) -> bool:
    texts = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return texts and len(set(value)) == len(value)


def _vector(value: Any, kinds: str) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in kinds


def _positives(value: Any) -> bool:
    return _vector(value, "f") and bool((np.isfinite(value) & (value > 0)).all())


_FIELDS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(["fill", "centre"], _finite),
    **dict.fromkeys(["levels", "terms", "labels", "columns", "missing", "not_missing"], _names),
    **dict.fromkeys(["weights", "scales"], _positives),
    "column": lambda value: isinstance(value, str),
    "task": lambda value: isinstance(value, str) and value in get_args(Task),
    "decimal": lambda value: isinstance(value, str | None) and value in (None, *get_args(Mark)),
    "order": lambda value: isinstance(value, str | None) and value in (None, *get_args(DateOrder)),
    "scale": lambda value: _finite(value) and value > 0,
    "flagged": lambda value: isinstance(value, bool),
    "indices": lambda value: _vector(value, "iu") and bool((value[1:] > value[:-1]).all()),
    "summary": lambda value: isinstance(value, dict),
}


def restore(record: type[Record], stored: Mapping[str, Any]) -> Record:
    """A dataclass from its fields, each of which must be present and of the right kind."""
    for each in fields(record):  # type: ignore[arg-type]
        value = stored[each.name]
        _require(each.name not in _FIELDS or _FIELDS[each.name](value), f"{each.name!r} is invalid")
    return record(**stored)


def check_agreement(steps: Sequence[Step], target: Target, estimator: Any) -> None:
    """Raise unless the steps make what the estimator takes, and the target reads what it gives."""
    _require(_names([step.column for step in steps]) and bool(steps), "its columns are invalid")
    for step in steps:
        _require(len(steps) == 1 or not isinstance(step, Indexed | String), "its steps conflict")
        if isinstance(step, Text | Indexed):
            factors = step.weights if isinstance(step, Text) else step.scales
            _require(len(factors) == step.width, "its arrays differ in length")
    if not isinstance(steps[0], String):
        width = sum(step.width for step in steps)
        _require(width == estimator.n_features_in_, "its features are not the estimator's")
    _require(target.task == task_of(estimator), "its task is not the estimator's")
    if target.task == "classification":
        classes = estimator.classes_
        known = _vector(classes, "iu") and np.isin(classes, np.arange(len(target.labels))).all()
        _require(bool(known), "its labels are not the estimator's")


def task_of(estimator: Any) -> Task:
    """What an estimator does."""
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else "novelty"


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(f"The preparation is damaged: {problem}. Train again.")
