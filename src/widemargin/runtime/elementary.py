"""Elementary functions for kernel formulas, on arrays, tensors and SIMD lanes alike.

A call to the C library would stop vectorisation, so on lanes they are polynomials.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from widemargin.runtime.jit import OPTIONS
from widemargin.runtime.lanes import exponent_from_low_bits, larger, nearest, smaller, spread

_LN2 = math.log(2)


def _library(t: Any) -> Any:
    """NumPy or PyTorch, whichever `t` belongs to."""
    return sys.modules[type(t).__module__.partition(".")[0]]


def exp(t: Any) -> Any:
    """e to the power t. On lanes, a result too small to be a normal float is zero."""
    return _library(t).exp(t)


def expm1(t: Any) -> Any:
    """exp(t) - 1, accurate near zero."""
    return _library(t).expm1(t)


def power(t: Any, degree: Any) -> Any:
    """`t` to a whole power that is not negative."""
    return t ** int(degree)


def sin_pi(t: Any) -> Any:
    """sin(π·t), accurate near zero."""
    return _library(t).sin(np.pi * (t - 2 * nearest(t / 2)))


def _on_lanes(function: Callable[..., Any]) -> Any:
    return overload(function, jit_options={**OPTIONS, "forceinline": True}, strict=False)


def _split_exp(t: Any) -> Any:
    """The s, r and q with exp(t) = s·(1 + r·q), where s is a power of two and |r| ≤ ln(2)/2."""


@_on_lanes(_split_exp)  # type: ignore[untyped-decorator]
def _(t: Any) -> Any:
    single = t.dtype == types.float32
    info = np.finfo(np.float32 if single else np.float64)
    bias = info.maxexp - 1
    limit = bias * _LN2
    # Adding this rounds to a whole number, and leaves it, biased, in the low bits.
    shifter = 1.5 * 2.0**info.nmant + bias
    if single:  # interpolation at Chebyshev points saves two terms of Taylor's series
        r = _LN2 / 2 * np.polynomial.chebyshev.chebpts1(64)
        series = tuple(np.polyfit(r, np.expm1(r) / r, 4, w=abs(r)))
    else:
        series = tuple(1 / math.factorial(k) for k in range(13, 0, -1))

    def split(t: Any) -> Any:
        t = smaller(larger(t, -limit), limit)
        shifted = t * (1 / _LN2) + shifter
        r = t - (shifted - shifter) * _LN2
        q = spread(series[0], t)
        for coefficient in series[1:]:
            q = q * r + coefficient
        return exponent_from_low_bits(shifted), r, q

    return split


@_on_lanes(exp)  # type: ignore[untyped-decorator]
def _(t: Any) -> Any:
    def lanewise(t: Any) -> Any:
        s, r, q = _split_exp(t)
        return s * (r * q + 1)

    return lanewise


@_on_lanes(expm1)  # type: ignore[untyped-decorator]
def _(t: Any) -> Any:
    def lanewise(t: Any) -> Any:
        s, r, q = _split_exp(t)
        return s * (r * q) + (s - 1)

    return lanewise


@_on_lanes(sin_pi)  # type: ignore[untyped-decorator]
def _(t: Any) -> Any:
    orders = range(11 if t.dtype == types.float32 else 21, 0, -2)
    series = tuple((-1) ** (k // 2) * math.pi**k / math.factorial(k) for k in orders)

    def lanewise(t: Any) -> Any:
        t = t - 2 * nearest(0.5 * t)
        t = larger(smaller(t, 1 - t), -1 - t)  # reflected into [-1/2, 1/2]
        total = spread(series[0], t)
        for coefficient in series[1:]:
            total = total * (t * t) + coefficient
        return total * t

    return lanewise


@_on_lanes(power)  # type: ignore[untyped-decorator]
def _(t: Any, degree: Any) -> Any:
    def by_squaring(t: Any, degree: Any) -> Any:
        result, remaining = spread(1, t), int(degree)
        while remaining:
            if remaining & 1:
                result *= t
            t *= t
            remaining >>= 1
        return result

    return by_squaring
