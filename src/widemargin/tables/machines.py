"""From the user's settings to an estimator that is not yet tuned."""

import json
import re
from contextlib import suppress
from typing import Any

import widemargin
from widemargin.estimators.named_kernels import KERNEL_PARAMETERS, parameters_of
from widemargin.kernels import Kernel
from widemargin.runtime.parameters import check_parameters
from widemargin.tables.kernel_formulas import parse_kernel
from widemargin.tables.names import quoted, suggestion, word_key
from widemargin.tables.settings import Settings
from widemargin.tables.target import Target

ESTIMATORS = {
    "classification": {
        "svm": "SVC",
        "nu": "NuSVC",
        "least-squares": "LSSVC",
        "linear": "LinearSVC",
    },
    "regression": {"svm": "SVR", "nu": "NuSVR", "least-squares": "LSSVR", "linear": "LinearSVR"},
    "novelty": {"one-class": "OneClassSVM", "svdd": "SVDD"},
}
"""For each task, the machines that --machine can name. The first is the default."""


def given_parameters(settings: Settings, target: Target) -> dict[str, Any]:
    """The estimator's parameters that the user has fixed."""
    kernel = settings.kernel and parse_kernel(settings.kernel)
    own = "kernel__" * isinstance(kernel, Kernel)
    given = {
        "kernel": None if settings.machine == kernel == "linear" else kernel,
        "C": settings.C,
        "nu": settings.nu,
        own + "gamma": settings.gamma,
        own + "degree": settings.degree,
        own + "coef0": settings.coef0,
        "epsilon": settings.epsilon and settings.epsilon / target.scale,
        "class_weight": _class_weights(settings.class_weight, target),
        "probability": settings.probability or None,
        "n_landmarks": settings.n_landmarks,
        "device": settings.device,
        "n_jobs": settings.jobs,
    }
    for text in settings.param:
        name, value = _assignment("--param", text)
        given[name] = value
    return {name: value for name, value in given.items() if value is not None}


def make_estimator(settings: Settings, target: Target) -> Any:
    """The estimator with the user's parameters. One that it has no use for is an error."""
    choices = ESTIMATORS[target.task]
    default = next(iter(choices))
    machine = settings.machine or default
    if machine not in choices:
        raise ValueError(
            f"--machine {machine} does not do {target.task}. Choose among {', '.join(choices)}."
        )
    estimator = getattr(widemargin, choices[machine])()
    for name, value in given_parameters(settings, target).items():
        if name not in (known := tunable_parameters(estimator)):
            kernel = f" with the kernel {settings.kernel or 'rbf'}" * ("kernel" in known)
            raise ValueError(
                f"{choices[machine]}{kernel} has no {quoted(name.removeprefix('kernel__'))}. "
                "Leave that option out, or change --machine, --kernel or --task."
            )
        estimator.set_params(**{name: value})
    check_parameters(estimator, estimator._rules)
    return estimator


def tunable_parameters(estimator: Any) -> set[str]:
    """The parameters that have an effect, given the estimator's kernel."""
    unused = set[str]().union(*KERNEL_PARAMETERS.values()) - parameters_of(
        getattr(estimator, "kernel", None)
    )
    return set(estimator.get_params()) - unused


def with_shifts(estimator: Any, shape: str, width: int) -> Any:
    """The classifier that also learns from its support vectors' images, moved by one pixel."""
    sides = re.fullmatch(r"(\d+)[xX](\d+)", shape)
    if not sides or int(sides[1]) * int(sides[2]) != width:
        raise ValueError(
            f"--image-shape {quoted(shape)} must be HEIGHTxWIDTH, for the {width} features."
        )
    return widemargin.VirtualSVC(estimator, widemargin.image_shifts((int(sides[1]), int(sides[2]))))


def _class_weights(texts: tuple[str, ...], target: Target) -> Any:
    if texts in ((), ("balanced",)):
        return texts[0] if texts else None
    if target.task != "classification":
        raise ValueError(f"--class-weight is for classification, and this is {target.task}.")
    places = {word_key(label): k for k, label in enumerate(target.labels)}
    weights = dict.fromkeys(places.values(), 1.0)
    for text in texts:
        label, weight = _assignment("--class-weight", text)
        if word_key(label) not in places:
            hint = suggestion(label, target.labels)
            raise ValueError(f"--class-weight: there is no class {quoted(label)}. {hint}")
        if not (isinstance(weight, int | float) and weight > 0):
            raise ValueError(
                f"--class-weight {quoted(text)}: the weight must be a positive number."
            )
        weights[places[word_key(label)]] = weight
    return weights


def _assignment(option: str, text: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.rpartition("="))
    if not name:
        raise ValueError(f"{option} takes NAME=VALUE, not {quoted(text)}.")
    for read in int, float, lambda word: json.loads(word.lower().replace("none", "null")):
        with suppress(ValueError):
            return name, read(value)
    return name, value
