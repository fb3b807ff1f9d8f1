"""The four kernels that every SVM library has."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from widemargin.kernels.profiled import ProfiledKernel
from widemargin.runtime.elementary import exp, expm1, power
from widemargin.runtime.lanes import smaller
from widemargin.runtime.parameters import (
    FINITE,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    WHOLE,
    ParameterError,
    check_parameters,
)


@dataclass(frozen=True)
class Linear(ProfiledKernel):
    """⟨x, z⟩."""

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return t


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
    def rate(self) -> float:
        return self.gamma

    @property
    def parameters(self) -> tuple[float, ...]:
        return self.coef0, self.degree

    @property
    def definite(self) -> bool:
        return self.coef0 >= 0 or self.degree < 2


@dataclass(frozen=True)
class Gaussian(ProfiledKernel):
    """exp(-gamma·|x - z|²), or exp(-|x - z|²/sigma²). Give one of the two; gamma defaults to 1.

    >>> Gaussian(sigma=2)([[0]], [[2]]).round(6)
    array([[0.367879]])
    """

    gamma: float | None = None
    sigma: float | None = None

    of_distance: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_parameters(self, {"gamma": NOT_NEGATIVE | NONE, "sigma": POSITIVE | NONE})
        if self.gamma is not None and self.sigma is not None:
            raise ParameterError("Give Gaussian either gamma or sigma, not both: gamma = 1/sigma².")

    @staticmethod
    def formula(t: Any, parameters: Any) -> Any:
        return exp(-t)

    @property
    def rate(self) -> float:
        return (self.sigma or 1.0) ** -2.0 if self.gamma is None else self.gamma

    def replace(self, **changes: Any) -> Self:
        """A copy with another width, whichever way the old one was given."""
        return super().replace(**{"gamma": None, "sigma": None, **changes}) if changes else self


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
    def rate(self) -> float:
        return self.gamma

    @property
    def parameters(self) -> tuple[float, ...]:
        return (self.coef0,)

    @property
    def definite(self) -> bool:
        return False
