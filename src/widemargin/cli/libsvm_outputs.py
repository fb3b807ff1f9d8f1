"""What a LIBSVM model makes of some rows, and how well it does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.formats.libsvm_data import LibsvmData
from widemargin.formats.libsvm_model import CLASSIFIERS, LibsvmModel
from widemargin.kernels.external import Precomputed
from widemargin.machines.multiclass import OneVsOne
from widemargin.runtime.arrays import Matrix, Vector
from widemargin.runtime.team import Team

SUREST = 0.999
"""LIBSVM's one-class probability beyond the last mark."""


def regression_scores(predictions: Vector, targets: Vector) -> tuple[float, float]:
    """The mean squared error and the squared correlation, which is NaN for a constant."""
    a, b = predictions - predictions.mean(), targets - targets.mean()
    with np.errstate(all="ignore"):
        return float(np.mean((predictions - targets) ** 2)), float((a @ b) ** 2 / (a @ a) / (b @ b))


def evaluate(
    model: LibsvmModel, data: LibsvmData, team: Team, finish: Callable[[Matrix], NDArray[Any]]
) -> Any:
    """`finish` of the machines' outputs. A feature that the model lacks counts in distances."""
    if isinstance(model.expansion.kernel, Precomputed):
        return model.expansion.evaluate(data.kernel_columns(model.features), team, finish)
    features = np.union1d(model.features, data.features)
    return model.over(features).expansion.evaluate(data.over(features), team, finish)


def predict(model: LibsvmModel, data: LibsvmData, team: Team) -> Vector:
    """Each row's label or value."""
    if len(model.labels) == 1:
        return np.full(len(data.y), float(model.labels[0]))
    if model.svm_type in CLASSIFIERS:
        scheme = OneVsOne(np.ones(len(model.labels), bool))
        winners = evaluate(model, data, team, lambda values: scheme.winners(values, False))
        return np.asarray(model.labels[winners], float)
    values: Vector = evaluate(model, data, team, lambda values: values[0])
    return np.where(values > 0, 1.0, -1.0) if model.svm_type == "one_class" else values


def with_probabilities(
    model: LibsvmModel, data: LibsvmData, team: Team
) -> tuple[str, NDArray[Any], Matrix]:
    """The header, the predictions and the probabilities."""
    if model.marks is not None:
        values = evaluate(model, data, team, lambda values: values[0])
        steps = np.searchsorted(model.marks, values, "right") / len(model.marks)
        normal = steps.clip(1 - SUREST, SUREST)
        return "label normal outlier\n", np.where(values > 0, 1, -1), np.c_[normal, 1 - normal]
    present, shares = np.ones(len(model.labels), bool), np.ones((len(data.y), 1))
    if (calibration := model.calibration) and len(present) > 1:
        shares = evaluate(model, data, team, lambda v: calibration.probabilities(v, present))
    header = f"labels {' '.join(map(str, model.labels))}\n"
    return header, model.labels[shares.argmax(axis=1)], shares
