"""A kernel's formula, compiled on its own and handed to the tile loops by address.

Passed as a function it would defeat Numba's disk cache, and every kernel would compile the loops
again. By address, the loops are compiled once, and a new kernel costs only its formula.
"""

import functools
import marshal
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import cfunc, from_dtype, types
from numba.extending import intrinsic, register_jitable

from widemargin.runtime.arrays import Precision, Tile
from widemargin.runtime.jit import OPTIONS, cached
from widemargin.runtime.lanes import count, narrow, store, wide

Formula = Callable[[Any, Any], Any]
"""Maps a primitive's values `t` and an array of parameters to kernel values."""


class Profile(NamedTuple):
    """A compiled formula, its parameters, and whether it reads distances or inner products."""

    address: int
    parameters: Tile
    of_distance: bool


@functools.cache
def compile_formula(formula: Formula, precision: Precision) -> Any:
    """A C function that applies `formula`, in place, to the first lanes of each row of a strip."""
    register_jitable(forceinline=True, **OPTIONS)(formula)

    def apply(strip: Any, height: int, lanes: int, parameters: Any) -> None:
        pitch, step = count(wide(strip, 0)), count(narrow(strip, 0))
        for first in range(0, lanes, step):
            for row in range(height):
                at = row * pitch + first
                store(strip, at, formula(narrow(strip, at), parameters))

    # The name keys the disk cache, which must notice an edited formula.
    version = zlib.crc32(marshal.dumps((formula.__code__.co_code, formula.__code__.co_consts), 2))
    apply.__qualname__ = f"{formula.__qualname__}_{np.dtype(precision)}_{version}".replace("<", "")
    pointer = types.CPointer(from_dtype(np.dtype(precision)))
    return cached(cfunc, apply, sig=types.void(pointer, types.intp, types.intp, pointer))


@intrinsic  # type: ignore[untyped-decorator]
def apply_formula(_: Any, address: Any, strip: Any, height: Any, lanes: Any, parameters: Any) -> Any:
    """Call what `compile_formula` made."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values, extras = (
            context.make_array(signature.args[k])(context, builder, args[k]).data for k in (1, 4)
        )
        operands = [values, args[2], args[3], extras]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), operands)

    return types.void(types.intp, strip, types.intp, types.intp, parameters), emit
