"""Kernels as ONNX graphs of standard operators, in float64."""

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse

from widemargin import kernels
from widemargin.kernels.linear import Shifted
from widemargin.runtime.arrays import Matrix
from widemargin.runtime.team import Team

OPSET, IR_VERSION = 18, 8
MOST_BYTES = 2**31 - 2**20
"""Protocol Buffers hold 2 GiB."""


class Graph:
    """Nodes under construction. A string names a value, and anything else is a constant."""

    def __init__(self) -> None:
        try:
            import onnx
        except ModuleNotFoundError as error:
            advice = "Install widemargin with its [onnx] extra."
            raise ImportError(f"to_onnx needs {error.name}, which is missing. {advice}") from error
        self.onnx: Any = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._bytes = 0

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and name its output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = attributes.pop("output", f"{operator.lower()}_{len(self.nodes)}")
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return str(output)

    def cast(self, value: str, dtype: Any) -> str:
        """`value` in another type."""
        return self("Cast", value, to=self.type_of(dtype))

    def type_of(self, dtype: Any) -> int:
        """ONNX's number for a NumPy type."""
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def dense(self, table: Any) -> Matrix:
        """A matrix that is to become a constant, if there is room for it."""
        if self._bytes + 8 * math.prod(table.shape) > MOST_BYTES:
            raise ValueError(
                f"A dense matrix of shape {table.shape} takes this model past ONNX's 2 GiB. "
                "Fit with n_landmarks, or use widemargin.save."
            )
        return np.asarray(table.toarray() if issparse(table) else table)

    def _constant(self, value: Any) -> str:
        name, array = f"constant_{len(self.constants)}", np.asarray(value)
        self._bytes += array.nbytes
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name


def kernel_values(graph: Graph, kernel: Any, X: str, vectors: Matrix | None) -> str:
    """k between each row of `X` and each of the `vectors`. With none, a column of k(x, x)."""

    def of(part: kernels.Kernel, vectors: Matrix | None = vectors) -> str:
        return kernel_values(graph, part, X, vectors)

    kind = type(kernel)
    if kind in (kernels.Sum, kernels.Product):
        return graph("Add" if kind is kernels.Sum else "Mul", of(kernel.left), of(kernel.right))
    if kind is kernels.Scaled:
        return graph("Mul", of(kernel.kernel), float(kernel.factor))
    if kind is kernels.Normalized:
        ours = graph("Sqrt", graph("Max", of(kernel.kernel, None), np.finfo(float).tiny))
        theirs: Any = ours
        if vectors is not None:
            squares = kernel.kernel.prepare(vectors, np.float64, Team(1)).diagonal
            theirs = np.sqrt(np.maximum(squares, np.finfo(float).tiny))
        return graph("Div", graph("Div", of(kernel.kernel), ours), theirs)
    if kind in (kernels.Linear, Shifted):
        return _inner(graph, *_moved(graph, X, vectors, getattr(kernel, "centre", 0.0), 1.0))
    if kind in (kernels.Polynomial, kernels.Sigmoid):
        t = graph("Mul", _inner(graph, X, vectors), float(kernel.gamma))
        t = graph("Add", t, float(kernel.coef0))
        return (
            graph("Tanh", t) if kind is kernels.Sigmoid else graph("Pow", t, float(kernel.degree))
        )
    if kind is kernels.Gaussian:
        return graph("Exp", graph("Neg", _square_distance(graph, X, vectors, kernel.scale)))
    if kind is kernels.KMOD:
        peak = kernel.gamma / kernel.sigma**2
        u = graph(
            "Div", peak, graph("Add", _square_distance(graph, X, vectors, 1 / kernel.sigma), 1.0)
        )
        rise = graph("Sub", graph("Exp", graph("Sub", u, peak)), math.exp(-peak))
        return graph("Div", rise, -math.expm1(-peak))
    if kind is kernels.Laplacian:
        rows = graph("Unsqueeze", X, _axis(1))
        differences = graph("Abs", graph("Sub", rows, rows if vectors is None else vectors))
        total = graph("ReduceSum", differences, _axis(2), keepdims=0)
        return graph("Exp", graph("Mul", total, -float(kernel.gamma)))
    raise ValueError(
        f"{kernel!r} cannot be exported to ONNX. Linear, Polynomial, Gaussian, Sigmoid, KMOD and "
        "Laplacian can, with their sums, products and normalised forms. Or use widemargin.save."
    )


def _axis(number: int) -> Any:
    return np.array([number], np.int64)


def _moved(
    graph: Graph, X: str, vectors: Matrix | None, centre: Any, scale: Any
) -> tuple[str, Matrix | None]:
    moved = graph("Mul", graph("Sub", X, centre), np.asarray(scale, float))
    return moved, None if vectors is None else (vectors - centre) * scale


def _inner(graph: Graph, X: str, vectors: Matrix | None) -> str:
    if vectors is None:
        return graph("ReduceSum", graph("Mul", X, X), _axis(1))
    return graph("MatMul", X, vectors.T)


def _square_distance(graph: Graph, X: str, vectors: Matrix | None, scale: Any) -> str:
    if vectors is None:
        return graph("Mul", _inner(graph, X, None), 0.0)
    X, moved = _moved(graph, X, vectors, np.median(vectors, axis=0), scale)  # offsets would cancel
    moved = np.asarray(moved)
    norms = graph("Add", _inner(graph, X, None), (moved**2).sum(axis=1))
    return graph("Max", graph("Add", norms, _inner(graph, X, -2 * moved)), 0.0)
