"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])

# Fusing a*b + c is the only liberty that LLVM gets. Boxes hold infinities, and sums must keep
# their order for results to be the same however the work is divided.
OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


def cached(compiler: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Apply a Numba decorator, with its disk cache if there is anywhere to write one."""
    try:
        return compiler(cache=True, **OPTIONS | options)(function)
    except RuntimeError:
        return compiler(**OPTIONS | options)(function)


def compiled(function: F) -> F:
    """Compile a function that Python calls. It runs without the GIL."""
    return cast("F", cached(njit, function, nogil=True, no_cfunc_wrapper=True))


def inlined(function: F) -> F:
    """Compile a function that only compiled code calls. It may not allocate."""
    internal = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast("F", njit(forceinline=True, **internal, **OPTIONS)(function))


def summing(function: F) -> F:
    """As `compiled`, with sums in whatever fixed order suits SIMD."""
    return cast("F", cached(njit, function, nogil=True, fastmath={"contract", "reassoc"}))


@summing
def dot(a: Any, b: Any) -> float:
    """⟨a, b⟩. Unlike BLAS it never starts threads, whose count could change it."""
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@inlined
def shuffle(order: Any, dice: int) -> int:
    """Shuffle in place, and return the new state of the `dice`, which is any number above 0."""
    for place in range(len(order) - 1):
        dice = dice * 48271 % 2147483647
        other = place + ((dice * (len(order) - place)) >> 31)
        order[place], order[other] = order[other], order[place]
    return dice
