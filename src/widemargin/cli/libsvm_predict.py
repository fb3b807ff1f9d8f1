"""svm-predict."""

from collections.abc import Callable

import numpy as np

from widemargin.cli.libsvm_flags import SWITCH, choice, parse
from widemargin.cli.libsvm_outputs import predict, regression_scores, with_probabilities
from widemargin.cli.outputs import check_outputs
from widemargin.formats.atomic import replacing
from widemargin.formats.libsvm_data import read_libsvm
from widemargin.formats.libsvm_file import read_model
from widemargin.runtime.team import Team

USAGE = """Usage: widemargin svm-predict [options] test_file model_file output_file
  -b 0|1   also write probabilities, from a model that was trained with -b 1 (default 0)
  -q       print nothing"""

FLAGS = {"b": choice(0, 1), "q": SWITCH}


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
            header, predictions, shares = with_probabilities(model, data, team)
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
