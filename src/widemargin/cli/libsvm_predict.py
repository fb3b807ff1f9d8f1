"""svm-predict."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.cli.libsvm_flags import SWITCH, choice, parse
from widemargin.cli.outputs import check_outputs
from widemargin.formats.atomic import replacing
from widemargin.formats.libsvm_data import LibsvmData, read_libsvm
from widemargin.formats.libsvm_file import read_model
from widemargin.formats.libsvm_model import CLASSIFIERS, LibsvmModel
from widemargin.kernels.external import Precomputed
from widemargin.machines.multiclass import OneVsOne
from widemargin.runtime.arrays import Matrix, Vector
from widemargin.runtime.team import Team

USAGE = """Usage: widemargin svm-predict [options] test_file model_file output_file
  -b 0|1   also write probabilities, from a model that was trained with -b 1 (default 0)
  -q       print nothing"""

FLAGS = {"b": choice(0, 1), "q": SWITCH}
SUREST = 0.999
"""LIBSVM's one-class probability beyond the last mark."""


def main(arguments: list[str]) -> None:
    """Write a prediction a line, and print the score."""
    flags, (test_file, model_file, output_file) = parse(arguments, FLAGS, range(3, 4))
    say: Callable[[str], None] = (lambda _: None) if flags["q"] else print
    check_outputs([test_file, model_file], output_file)
    model, data = read_model(model_file), read_libsvm(test_file)
    if flags["b"] and not model.has_probabilities:
        raise ValueError(f"{model_file} does not support probability estimates. Train with -b 1.")
    if model.has_probabilities and not flags["b"]:
        say("Model supports probability estimates, but disabled in prediction.")
    header, regression = "", model.svm_type.endswith("svr")
    with Team() as team:
        if flags["b"] and not regression:
            header, predictions, shares = _with_probabilities(model, data, team)
        else:
            predictions, shares = predict(model, data, team), np.empty((len(data.y), 0))
    if flags["b"] and regression:
        say("Prob. model for test data: target value = predicted value + z,")
        say(f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={model.noise:g}")
    layout = "{:.17g}" + " {:g}" * shares.shape[1] + "\n"
    with replacing(output_file) as file:
        lines = map(layout.format, predictions.tolist(), *shares.T.tolist())
        file.write((header + "".join(lines)).encode())
    if regression:
        error, correlation = regression_scores(predictions, data.y)
        say(f"Mean squared error = {error:g} (regression)")
        say(f"Squared correlation coefficient = {correlation:g} (regression)")
    else:
        right, total = np.count_nonzero(predictions == data.y), len(data.y)
        say(f"Accuracy = {right / total * 100:g}% ({right}/{total}) (classification)")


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


def _with_probabilities(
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
