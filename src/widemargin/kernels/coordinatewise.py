"""Kernels that visit each coordinate's difference in turn."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from widemargin.kernels.points import Points
from widemargin.kernels.profiled import ProfiledKernel
from widemargin.runtime.arrays import Data, Precision
from widemargin.runtime.elementary import exp, power, sin_pi
from widemargin.runtime.lanes import larger, nearest, smaller
from widemargin.runtime.parameters import NOT_NEGATIVE, WHOLE, check_parameters, number
from widemargin.runtime.team import Team
from widemargin.tiles.profile import Fold

TINY = 2.0**-60
"""Stands in for zero in a ratio. As a power of two, it scales other numbers without rounding."""

GREATEST_DIGITS = 150
"""Powers of ten in a kernel's values that a solver can still square."""

FAINT_DIGITS = 6
"""Powers of ten below 1 at which a customary C leaves a model all but constant."""

HIGHEST_SPLINE, SINGLE_SPLINE = 19, 7
"""Beyond these degrees, a B-spline's alternating sum loses too much of float64, and of float32."""


@dataclass(frozen=True)
class Laplacian(ProfiledKernel):
    """exp(-gamma · Σ |xₖ - zₖ|), as in scikit-learn.

    >>> Laplacian(gamma=0.5)([[0, 0]], [[1, -1]]).round(6)
    array([[0.367879]])
    """

    gamma: float = 1.0

    @staticmethod
    def _add(total: Any, difference: Any, parameters: Any) -> Any:
        return total + abs(difference)

    primitive: ClassVar[Fold] = Fold(_add, start=0.0, cost=2)

    def __post_init__(self) -> None:
        check_parameters(self, {"gamma": NOT_NEGATIVE})

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return exp(-t)

    @property
    def scale(self) -> float:
        return self.gamma


@dataclass(frozen=True)
class _CoordinateProduct(ProfiledKernel):
    """Π h(xₖ - zₖ). Factors are taken relative to the peak h(0), so only peakᴺ can overflow."""

    @property
    @abstractmethod
    def peak(self) -> float:
        """h(0)."""

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return t * parameters[0]

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        if abs(self._digits(X)) > GREATEST_DIGITS:
            raise ValueError(self._out_of_range(X, "is beyond what float64 can train on"))
        return self._prepare(X, precision, team, (self.peak ** X.shape[1], *self.parameters))

    def prepare_up_to_scale(self, X: Data, precision: Precision, team: Team) -> Points:
        return self._prepare(X, precision, team, (1.0, *self.parameters))

    def caution(self, X: Data) -> str | None:
        faint = -GREATEST_DIGITS <= self._digits(X) < -FAINT_DIGITS
        return self._out_of_range(X, "is too faint for a customary C") if faint else None

    def _digits(self, X: Data) -> float:
        return float(X.shape[1] * math.log10(self.peak))

    def _out_of_range(self, X: Data, trouble: str) -> str:
        return (
            f"On {X.shape[1]} features, {self!r} has k(x, x) near 1e{self._digits(X):.0f}, which "
            f"{trouble}. Use {self!r}.normalized(), which has k(x, x) = 1."
        )


@dataclass(frozen=True)
class Fourier(_CoordinateProduct):
    """The Dirichlet kernel: the product over coordinates of 1 + 2 Σⱼ cos(j·(xₖ - zₖ)), j ≤ order.

    Its period is 2π, so scale each feature to a shorter range.

    >>> Fourier(order=2)([[0]], [[0], [1]]).round(6)
    array([[5.      , 1.248311]])
    """

    order: int = 3

    @staticmethod
    def _multiply(total: Any, turns: Any, parameters: Any) -> Any:
        # Within half a turn of zero, both sines keep their relative accuracy.
        terms, turns = parameters[1], larger(abs(turns - nearest(turns)), TINY)
        return total * (sin_pi(terms * turns) / (terms * sin_pi(turns)))

    primitive: ClassVar[Fold] = Fold(_multiply, start=1.0, cost=30)

    def __post_init__(self) -> None:
        check_parameters(self, {"order": WHOLE})

    @property
    def peak(self) -> float:
        return 2.0 * self.order + 1

    @property
    def scale(self) -> float:
        return 1 / math.tau

    @property
    def parameters(self) -> tuple[float, ...]:
        return (self.peak,)


@dataclass(frozen=True)
class BSpline(_CoordinateProduct):
    """The product over coordinates of the B-spline of odd `degree`, at xₖ - zₖ.

    It is zero once any coordinate differs by (degree + 1) / 2.

    >>> BSpline(degree=3)([[0, 0]], [[0, 1]]).round(6)
    array([[0.111111]])
    """

    degree: int = 3

    @staticmethod
    def _multiply(total: Any, difference: Any, parameters: Any) -> Any:
        degree, distance = parameters[1], abs(difference)
        value = 0 * distance
        for knot in range(1, int(degree + 3) // 2):
            value += parameters[1 + knot] * power(larger(knot - distance, 0), degree)
        return total * smaller(larger(value, 1 - distance * (1 / TINY)), 1)  # exactly 1 at zero

    primitive: ClassVar[Fold] = Fold(_multiply, start=1.0, cost=25)

    def __post_init__(self) -> None:
        words = f"odd and from 1 to {HIGHEST_SPLINE} (an even degree is no Mercer kernel)"
        odd = number(words, lambda value: value in range(1, HIGHEST_SPLINE + 1, 2), Integral)
        check_parameters(self, {"degree": odd})

    def _prepare(self, X: Data, precision: Precision, *rest: Any) -> Points:
        return super()._prepare(X, precision if self.degree <= SINGLE_SPLINE else np.float64, *rest)

    @property
    def _weights(self) -> list[int]:
        """degree! · B(t) = Σ weights[knot - 1] · max(0, knot - |t|)^degree."""
        half = (int(self.degree) + 1) // 2
        return [(-1) ** j * math.comb(2 * half, j) for j in reversed(range(half))]

    @property
    def peak(self) -> float:
        terms = (w * knot ** int(self.degree) for knot, w in enumerate(self._weights, 1))
        return float(sum(terms) / math.factorial(self.degree))

    @property
    def parameters(self) -> tuple[float, ...]:
        unit = self.peak * math.factorial(self.degree)
        return self.degree, *(weight / unit for weight in self._weights)
