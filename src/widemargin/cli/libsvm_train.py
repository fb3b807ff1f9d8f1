"""svm-train."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from widemargin.cli.libsvm_fit import Problem, Task
from widemargin.cli.libsvm_flags import SWITCH, Flag, choice, parse
from widemargin.cli.libsvm_outputs import evaluate, regression_scores
from widemargin.cli.outputs import check_outputs
from widemargin.formats.libsvm_data import LibsvmData, read_libsvm
from widemargin.formats.libsvm_file import MARKS, write_model
from widemargin.formats.libsvm_model import (
    CLASSIFIERS,
    KERNEL_TYPES,
    LARGEST_INTEGER,
    SVM_TYPES,
    LibsvmModel,
    whole_labels,
)
from widemargin.machines.probability import FOLDS
from widemargin.runtime.team import Team
from widemargin.solvers import Settings

USAGE = """Usage: widemargin svm-train [options] training_file [model_file]
  -s type       0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR (default 0)
  -t kernel     0 linear, 1 polynomial, 2 radial, 3 sigmoid, 4 precomputed (default 2)
  -d degree     the polynomial's degree (default 3)
  -g gamma      the kernel's gamma (default 1 / the largest feature index)
  -r coef0      the kernel's constant (default 0)
  -c cost       C, for types 0, 3 and 4 (default 1)
  -n nu         nu, for types 1, 2 and 4 (default 0.5)
  -p epsilon    the tube's half-width, for type 3 (default 0.1)
  -m megabytes  memory for kernel values (default 100)
  -e tolerance  when to stop (default 0.001)
  -h 0|1        whether to use shrinking (default 1)
  -b 0|1        whether to fit probabilities (default 0)
  -wLABEL x     multiply C by x for that class, for type 0 (default 1)
  -v folds      print a cross-validated score, and save no model
  -q            print nothing"""

_POSITIVE = "a number above 0", lambda value: value > 0
_NOT_NEGATIVE = "a number of at least 0", lambda value: value >= 0
FLAGS = {
    "s": choice(0, 4),
    "t": choice(2, 4),
    "d": Flag(3, "a whole number of at least 0", lambda v: 0 <= v == int(v) < LARGEST_INTEGER, int),
    "g": Flag(0.0, *_NOT_NEGATIVE),
    "r": Flag(0.0),
    "c": Flag(1.0, *_POSITIVE),
    "n": Flag(0.5, "a number above 0 and at most 1", lambda value: 0 < value <= 1),
    "p": Flag(0.1, *_NOT_NEGATIVE),
    "m": Flag(100.0, *_POSITIVE),
    "e": Flag(1e-3, *_POSITIVE),
    "h": choice(1, 1),
    "b": choice(0, 1),
    "w": Flag({}, *_NOT_NEGATIVE),
    "v": Flag(None, "a whole number of at least 2", lambda value: 2 <= value == int(value), int),
    "q": SWITCH,
}

MOST_CLASSES = 2000
OUTLYING = 5 * 2**0.5
"""Residuals beyond five standard deviations of a Laplace noise do not count in its scale."""


def main(arguments: list[str]) -> None:
    """Train and save a model, or print its cross-validated score."""
    flags, (path, *named) = parse(arguments, FLAGS, range(1, 3))
    say: Callable[[str], None] = (lambda _: None) if flags["q"] else print
    model_file = named[0] if named else f"{Path(path).name}.model"
    check_outputs([path], None if flags["v"] else model_file)
    data, svm_type = read_libsvm(path), SVM_TYPES[flags["s"]]
    kind, names = list(KERNEL_TYPES.values())[flags["t"]]
    gamma = flags["g"] or 1 / max(int(data.features[-1]), 1)
    params = {"degree": flags["d"], "gamma": gamma, "coef0": flags["r"]}
    if svm_type in CLASSIFIERS:
        _check_classes(path, data, flags["w"])
    with Team() as team:
        task = Task(
            svm_type,
            kind(**{name: params[name] for name in names}),
            C=flags["c"],
            nu=flags["n"],
            epsilon=flags["p"],
            class_weights=flags["w"] if svm_type == "c_svc" else {},
            probability=bool(flags["b"]),
            settings=Settings(tol=flags["e"], shrinking=bool(flags["h"])),
            cache_size=flags["m"],
            team=team,
            warn=_warn,
        )
        problem = Problem.of(task, data, path)
        if flags["v"]:
            _cross_validate(problem, flags["v"])
            return
        model, steps = problem.train(np.arange(len(data.y)))
        if flags["b"] and svm_type not in CLASSIFIERS:
            model = (_with_marks if svm_type == "one_class" else _with_noise)(model, problem)
    write_model(model, model_file)
    say(f"optimization finished, #iter = {steps}\nTotal nSV = {len(model.expansion.support)}")


def _warn(message: str) -> None:
    print(f"WARNING: {message}", file=sys.stderr)


def _check_classes(path: str, data: LibsvmData, weights: dict[float, float]) -> None:
    way_out = f"Number the classes in {path}, or use -s 3 for a regression."
    labels = np.unique(whole_labels(data.y, way_out))
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"{path} has {len(labels):,} classes, and the limit is {MOST_CLASSES:,}. "
            "For a regression, use -s 3."
        )
    if len(labels) == 1:
        _warn(f"training data in only one class. The model always predicts {labels[0]}.")
    for label in sorted(weights.keys() - set(labels.tolist())):
        _warn(f"class label {label:g} specified in weight is not found")


def _cross_validate(problem: Problem, folds: int) -> None:
    """grid.py reads these lines, so -q does not silence them."""
    y = problem.data.y
    if folds > len(y):
        _warn(f"-v {folds} is more than the {len(y)} rows, so each row is left out in turn.")
    predictions = problem.held_out(folds)
    if problem.task.svm_type.endswith("svr"):
        error, correlation = regression_scores(predictions, y)
        print(f"Cross Validation Mean squared error = {error:g}")
        print(f"Cross Validation Squared correlation coefficient = {correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {100 * np.mean(predictions == y):g}%")


def _with_noise(model: LibsvmModel, problem: Problem) -> LibsvmModel:
    misses = np.abs(problem.held_out(FOLDS) - problem.data.y)
    return replace(model, noise=float(misses[misses <= OUTLYING * misses.mean()].mean()))


def _with_marks(model: LibsvmModel, problem: Problem) -> LibsvmModel:
    """Marks between the quintiles of the negative outputs, zero, and those of the positive."""
    values = np.sort(evaluate(model, problem.data, problem.task.team, lambda values: values[0]))
    outside, half = np.count_nonzero(values < 0), MARKS // 2
    if min(outside, inside := len(values) - outside) < half:
        _warn(f"probabilities need {half} rows on each side of the boundary, so there are none.")
        return model
    steps = np.arange(half)
    low, high = values[steps * outside // half], values[outside - 1 + (steps + 1) * inside // half]
    edges = np.concatenate([low, [0], high])
    return replace(model, marks=(edges[:-1] + edges[1:]) / 2)
