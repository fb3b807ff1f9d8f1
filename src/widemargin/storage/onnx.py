"""Fitted estimators as ONNX models."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from widemargin import __version__
from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.linear import LinearEstimator
from widemargin.formats.atomic import PathLike, replacing
from widemargin.machines.multiclass import Dag, OneVsOne, Ranked
from widemargin.machines.pairs import class_pairs
from widemargin.machines.probability import LEAST_PROBABILITY
from widemargin.runtime.parameters import Rule, check_values
from widemargin.storage.inner import predictor
from widemargin.storage.onnx_graph import IR_VERSION, OPSET, Graph, kernel_values

Outputs = dict[str, tuple[str, Any, list[int]]]
"""By name: the value, its dtype, and the shape of one row's part."""

_FLOAT = Rule("float32 or float64", lambda v: v in (np.float32, np.float64, "float32", "float64"))


def to_onnx(model: Any, path: PathLike | None = None, *, dtype: Any = np.float32) -> Any:
    """A fitted model as an `onnx.ModelProto`, which is also written to `path` if that is given.

    Its input "X" has the given `dtype`, and all arithmetic is in float64. Its outputs are
    "prediction", then "scores" as from `decision_function` unless it is a regressor, and
    "probabilities" for a classifier of two classes that has them.
    """
    check_values("to_onnx", dtype=(dtype, _FLOAT))
    model, graph = predictor(model), Graph()
    if not isinstance(model, KernelEstimator | LinearEstimator):
        raise ValueError(f"to_onnx takes widemargin's estimators, not {type(model).__name__}.")
    values = _machines(graph, model, graph.cast("X", float))
    if is_classifier(model):
        outputs = _classifier(graph, model, values)
    elif is_regressor(model):
        outputs = {"prediction": (_flat(graph, values), float, [])}
    else:
        scores = graph("Mul", _flat(graph, values), model._output_scale)
        signs = _pick(graph, np.array([-1, 1], np.int64), graph("GreaterOrEqual", scores, 0.0))
        outputs = {"prediction": (signs, np.int64, []), "scores": (scores, float, [])}
    helper = graph.onnx.helper

    def declared(name: str, dtype: Any, shape: list[int]) -> Any:
        return helper.make_tensor_value_info(name, graph.type_of(dtype), ["rows", *shape])

    ends = [
        declared(graph("Identity", value, output=name), *form)
        for name, (value, *form) in outputs.items()
    ]
    start = declared("X", dtype, [model.n_features_in_])
    proto = helper.make_model(
        helper.make_graph(graph.nodes, type(model).__name__, [start], ends, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="widemargin",
        producer_version=__version__,
    )
    if path is not None:
        with replacing(path) as file:
            file.write(proto.SerializeToString())
    return proto


def _machines(graph: Graph, model: Any, X: str) -> str:
    """A column of outputs for each machine."""
    if isinstance(model, LinearEstimator):
        weights = np.atleast_2d(graph.dense(model.coef_))
        return graph("Add", graph("MatMul", X, weights.T), model.intercept_)
    expansion = model._fit.expansion
    if expansion.weights is not None and not expansion.own:
        values = graph("MatMul", X, graph.dense(expansion.weights).T)
    elif len(expansion.support):
        block = kernel_values(graph, expansion.kernel, X, graph.dense(expansion.vectors))
        values = graph("MatMul", block, graph.dense(expansion.coefficients).T)
    else:
        values = graph("MatMul", X, np.zeros((model.n_features_in_, len(expansion.intercepts))))
    if expansion.own:
        own = kernel_values(graph, expansion.kernel, X, None)
        values = graph("Add", values, graph("Mul", own, expansion.own))
    return graph("Add", values, expansion.intercepts)


def _flat(graph: Graph, column: str) -> str:
    return graph("Reshape", column, np.array([-1], np.int64))


def _pick(graph: Graph, options: Any, which: str) -> str:
    return graph("Gather", options, graph.cast(which, np.int64))


def _classifier(graph: Graph, model: Any, values: str) -> Outputs:
    classes, scheme = model.classes_, getattr(model, "_scheme", None)
    calibration = model._calibration if getattr(model, "probability", False) else None
    count, break_ties, extra = len(classes), getattr(model, "break_ties", True), Outputs()
    shape = [count]
    if count == 2:
        scores, shape = _flat(graph, values), []
        winners = graph("Greater" if break_ties else "GreaterOrEqual", scores, 0.0)
        if calibration:
            logit = graph("Sub", graph("Mul", values, calibration.slopes), calibration.shifts)
            winners = graph("Greater", _flat(graph, logit), 0.0)
            limit = -np.log(LEAST_PROBABILITY)
            both = graph("Mul", graph("Max", graph("Min", logit, limit), -limit), [1.0, -1.0])
            shares = graph("Div", 1.0, graph("Add", graph("Exp", both), 1.0))
            extra = {"probabilities": (shares, float, [2])}
    elif calibration or isinstance(scheme, Dag):
        raise ValueError(
            "For more than two classes, ONNX export has neither probabilities nor "
            "multiclass='dag'. Fit with probability=False and another scheme, or use "
            "widemargin.save."
        )
    elif isinstance(scheme, OneVsOne):
        scores, winners = _votes(graph, scheme, values, break_ties)
    else:
        present = model._present if scheme is None else scheme.present
        rivals = graph("Gather", values, present.nonzero()[0].astype(np.int64), axis=1)
        last_place = graph("Sub", graph("ReduceMin", rivals, np.array([1], np.int64)), 1.0)
        scores = graph(
            "Add", graph("Mul", values, 1.0 * present), graph("Mul", last_place, 1.0 * ~present)
        )
        winners = graph("ArgMax", scores, axis=1, keepdims=0)
    if count > 2 and getattr(model, "decision_function_shape", None) == "ovo":
        first, second = class_pairs(count)
        duels = np.eye(count)[first] - np.eye(count)[second]
        scores = values if isinstance(scheme, OneVsOne) else graph("MatMul", scores, duels.T)
        shape = [len(first)]
    labels = np.array(classes.tolist())
    labels = labels if labels.dtype.kind in "bif" else labels.astype(str).astype(object)
    prediction = _pick(graph, labels, winners), labels.dtype, list[int]()
    return {"prediction": prediction, "scores": (scores, float, shape), **extra}


def _votes(graph: Graph, scheme: OneVsOne, values: str, break_ties: bool) -> tuple[str, str]:
    """The scores and the winners, as OneVsOne finds them."""
    count = len(scheme.present)
    first, second = (np.eye(count)[side] for side in class_pairs(count))

    def votes(comparison: str) -> str:
        wins = graph.cast(graph(comparison, values, 0.0), float)
        return graph("Add", graph("MatMul", wins, first - second), second.sum(axis=0))

    margins = graph("MatMul", values, first - second)
    squeezed = graph("Div", margins, graph("Mul", graph("Add", graph("Abs", margins), 1.0), 3.0))
    scores = decider = graph("Add", votes("GreaterOrEqual"), squeezed)
    if not break_ties:
        places = scheme.order.argsort() if isinstance(scheme, Ranked) else np.arange(count)
        decider = graph("Sub", votes("Greater"), places / count)
    return scores, graph("ArgMax", decider, axis=1, keepdims=0)
