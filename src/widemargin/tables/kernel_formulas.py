"""Kernels written as text, such as "0.5 * laplacian(gamma=0.1) + linear". Nothing is executed."""

import ast
from typing import Any

from widemargin import kernels
from widemargin.tables.names import quoted, suggestion

NAMED = ("rbf", "linear", "poly", "sigmoid")
"""The estimators take these by name, with `gamma`, `degree` and `coef0` beside them."""

_KERNELS: dict[str, Any] = {
    "rbf": kernels.Gaussian,
    "gaussian": kernels.Gaussian,
    "linear": kernels.Linear,
    "poly": kernels.Polynomial,
    "polynomial": kernels.Polynomial,
    "sigmoid": kernels.Sigmoid,
    "laplacian": kernels.Laplacian,
    "kmod": kernels.KMOD,
    "bspline": kernels.BSpline,
    "fourier": kernels.Fourier,
    "spectrum": kernels.Spectrum,
    "normalized": kernels.Normalized,
    "conformal": kernels.Conformal,
}


def parse_kernel(formula: str) -> str | kernels.Kernel:
    """One of the NAMED as it is, and any other formula as a Kernel.

    >>> parse_kernel("2 * laplacian(gamma=0.5)") == 2 * kernels.Laplacian(0.5)
    True
    """
    if (text := formula.strip().lower()) in NAMED:
        return text
    try:
        kernel = _value(ast.parse(text, mode="eval").body)
        if not isinstance(kernel, kernels.Kernel):
            raise ValueError("it names no kernel.")
    except (SyntaxError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise ValueError(
            f"--kernel {quoted(formula)}: {str(error).rstrip('.')}"
            f"{'' if str(error).endswith('?') else '.'} "
            "A formula looks like 'rbf(gamma=0.1) + 2 * linear'."
        ) from None
    return kernel


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Name(name):
            return _kind(name)()
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return _kind(name)(*map(_value, arguments), **named)
        case ast.BinOp(left, ast.Add() | ast.Mult() as operator, right):
            a, b = _value(left), _value(right)
            if isinstance(a, kernels.Kernel) or isinstance(b, kernels.Kernel):
                return a + b if isinstance(operator, ast.Add) else a * b
        case ast.Constant() | ast.UnaryOp() | ast.List():
            return ast.literal_eval(node)
    raise ValueError(f"{ast.unparse(node)} is neither a kernel nor a number.")


def _kind(name: str) -> Any:
    if name not in _KERNELS:
        raise ValueError(f"there is no kernel {name!r}. {suggestion(name, _KERNELS)}")
    return _KERNELS[name]
