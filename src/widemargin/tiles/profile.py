"""A kernel's arithmetic, compiled on its own and handed to the tile loops by address.

Passed as a function it would defeat Numba's disk cache, and every kernel would compile the loops
again. By address, the loops are compiled once, and a new kernel costs only its formula.
"""

import functools
import inspect
import marshal
import zlib
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import cfunc, from_dtype, types
from numba.extending import intrinsic, register_jitable

from widemargin.runtime.arrays import Tile
from widemargin.runtime.jit import OPTIONS, cached
from widemargin.runtime.lanes import count, narrow, spread, store, wide

Formula = Callable[[Any, Any], Any]
"""Maps a primitive's values `t` and an array of parameters to kernel values."""


class Primitive(Enum):
    """What two rows make before a formula is applied, by way of a matrix product."""

    INNER_PRODUCT = "⟨x, z⟩"
    SQUARE_DISTANCE = "|x - z|²"


class Fold(NamedTuple):
    """A primitive that takes in one coordinate after another: t = step(t, xₖ - zₖ, parameters).

    A difference of zero must leave t exactly as it is, since those may be skipped.
    """

    step: Callable[[Any, Any, Any], Any]
    start: float
    cost: float
    """Arithmetic operations in a step."""


class Profile(NamedTuple):
    """A compiled formula, its parameters, and how its primitive is made."""

    formula: int
    parameters: Tile
    of_distance: bool
    fold: int
    """The address of a compiled Fold, or 0."""


@functools.cache
def compile_formula(formula: Formula, precision: np.dtype[Any]) -> Any:
    """A C function that applies `formula`, in place, to the first lanes of each row of a strip."""

    def apply(strip: Any, height: int, lanes: int, parameters: Any) -> None:
        pitch, step = count(wide(strip, 0)), count(narrow(strip, 0))
        for first in range(0, lanes, step):
            for row in range(height):
                at = row * pitch + first
                store(strip, at, formula(narrow(strip, at), parameters))

    floats = _pointer(precision)
    return _compile(apply, formula, precision, floats, types.intp, types.intp, floats)


@functools.cache
def compile_fold(fold: Fold, precision: np.dtype[Any]) -> Any:
    """A C function that folds one sparse row against a panel, into one row of a strip."""
    step, start = inspect.unwrap(fold.step), fold.start

    def run(
        out: Any,
        x: Any,
        features: Any,
        length: int,
        panel: Any,
        places: Any,
        width: int,
        parameters: Any,
    ) -> None:
        total, entry = spread(start, wide(panel, 0)), 0
        for k in range(width):
            stored = entry < length and features[entry] == k
            if stored or places[k]:
                difference = (x[entry] if stored else 0) - wide(panel, places[k] * count(total))
                total, entry = step(total, difference, parameters), entry + stored
        store(out, 0, total)

    floats, indices, size = _pointer(precision), _pointer(np.uint32), types.intp
    return _compile(
        run, step, precision, floats, floats, indices, size, floats, indices, size, floats
    )


def _pointer(dtype: Any) -> Any:
    return types.CPointer(from_dtype(np.dtype(dtype)))


def _compile(loop: Any, callee: Any, precision: np.dtype[Any], *arguments: Any) -> Any:
    register_jitable(forceinline=True, **OPTIONS)(callee)
    # The name keys the disk cache, which must notice an edited formula.
    version = zlib.crc32(marshal.dumps((callee.__code__.co_code, callee.__code__.co_consts), 2))
    loop.__qualname__ = f"{callee.__qualname__}_{precision}_{version}".replace("<", "")
    return cached(cfunc, loop, sig=types.void(*arguments))


@intrinsic  # type: ignore[untyped-decorator]
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call one of these C functions with a tuple of integers and arrays."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        operands = []
        for k, kind in enumerate(arguments):
            value = builder.extract_value(args[1], k)
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            operands.append(value)
        signature = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.inttoptr(args[0], signature.as_pointer()), operands)

    return types.void(types.intp, arguments), emit
