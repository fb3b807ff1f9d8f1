"""Kernels of an inner product or of a distance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from widemargin.kernels.profiled import ProfiledKernel
from widemargin.runtime.arrays import Vector
from widemargin.runtime.elementary import exp, expm1, power
from widemargin.runtime.lanes import smaller
from widemargin.runtime.parameters import (
    FINITE,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    WHOLE,
    ParameterError,
    Rule,
    check_parameters,
)
from widemargin.tiles.profile import Primitive

_EACH_FEATURE = Rule(
    "one for each feature", lambda v: isinstance(v, tuple) and all(map(NOT_NEGATIVE.accepts, v))
)


@dataclass(frozen=True)
class Polynomial(ProfiledKernel):
    """(gamma·⟨x, z⟩ + coef0)^degree.

    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        check_parameters(self, {"degree": WHOLE, "gamma": NOT_NEGATIVE, "coef0": FINITE})

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return power(t + parameters[0], parameters[1])

    @property
    def scale(self) -> float:
        return math.sqrt(self.gamma)

    @property
    def parameters(self) -> tuple[float, ...]:
        return self.coef0, self.degree

    @property
    def definite(self) -> bool:
        return self.coef0 >= 0 or self.degree < 2


@dataclass(frozen=True)
class Gaussian(ProfiledKernel):
    """exp(-gamma·|x - z|²), or exp(-|x - z|²/sigma²). Give one of the two; gamma defaults to 1.

    With a sequence of gammas, one for each feature, it is exp(-Σ gammaₖ·(xₖ - zₖ)²).

    >>> Gaussian(sigma=2)([[0]], [[2]]).round(6)
    array([[0.367879]])
    """

    gamma: float | Sequence[float] | Vector | None = None
    sigma: float | None = None

    primitive: ClassVar[Primitive] = Primitive.SQUARE_DISTANCE

    def __post_init__(self) -> None:
        if np.iterable(self.gamma) and not isinstance(self.gamma, str):
            object.__setattr__(self, "gamma", tuple(np.asarray(self.gamma).tolist()))
        check_parameters(
            self, {"gamma": NOT_NEGATIVE | _EACH_FEATURE | NONE, "sigma": POSITIVE | NONE}
        )
        if self.gamma is not None and self.sigma is not None:
            raise ParameterError("Give Gaussian either gamma or sigma, not both: gamma = 1/sigma².")

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return exp(-t)

    @property
    def scale(self) -> float | Vector:
        return (
            1 / (self.sigma or 1.0)
            if self.gamma is None
            else np.sqrt(np.asarray(self.gamma, float))
        )

    def replace(self, **changes: Any) -> Self:
        """A copy with another width, whichever way the old one was given."""
        return super().replace(**{"gamma": None, "sigma": None, **changes}) if changes else self


@dataclass(frozen=True)
class KMOD(ProfiledKernel):
    """exp(gamma / (|x - z|² + sigma²)) - 1, over its value at x = z. Its tail is long.

    >>> KMOD(gamma=1, sigma=1)([[0]], [[1]]).round(6)
    array([[0.377541]])
    """

    gamma: float = 1.0
    sigma: float = 1.0

    primitive: ClassVar[Primitive] = Primitive.SQUARE_DISTANCE

    def __post_init__(self) -> None:
        check_parameters(self, {"gamma": POSITIVE, "sigma": POSITIVE})

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        # exp(u) - 1 = exp(u)·(1 - exp(-u)), which lets exp(peak) cancel before it can overflow.
        t = abs(t) * parameters[1]
        u = parameters[0] / (1 + t)
        return exp(-u * t) * expm1(-u) * parameters[2]

    @property
    def _peak(self) -> float:
        return self.gamma / self.sigma**2

    @property
    def scale(self) -> float:
        """The kernel's width becomes about 1, so that the rows' norms foretell the rounding."""
        return math.sqrt(max(self._peak, 1)) / self.sigma

    @property
    def parameters(self) -> tuple[float, ...]:
        return self._peak, 1 / max(self._peak, 1), 1 / math.expm1(-self._peak)


@dataclass(frozen=True)
class Sigmoid(ProfiledKernel):
    """tanh(gamma·⟨x, z⟩ + coef0). It is indefinite, so a fit reaches a stationary point only."""

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        check_parameters(self, {"gamma": NOT_NEGATIVE, "coef0": FINITE})

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        grown = expm1(2 * smaller(t + parameters[0], 20))  # tanh(20) is 1 in float64
        return grown / (grown + 2)

    @property
    def scale(self) -> float:
        return math.sqrt(self.gamma)

    @property
    def parameters(self) -> tuple[float, ...]:
        return (self.coef0,)

    @property
    def definite(self) -> bool:
        return False
