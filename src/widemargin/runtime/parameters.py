"""Rules for parameters, and the error that names a broken one."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class ParameterError(ValueError, TypeError):
    """A parameter has a value, or a type, that makes no sense."""


class Rule(NamedTuple):
    """What a parameter must be, in words and as a test. `a | b` accepts what either does."""

    words: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.words} or {other.words}", lambda v: self.accepts(v) or other.accepts(v))


def number(words: str, test: Callable[[Any], bool], kind: type = Real) -> Rule:
    """A number of some `kind` that passes a test."""
    return Rule(words, lambda value: isinstance(value, kind) and test(value))


def one_of(*options: str | None) -> Rule:
    """One of a few words, or None."""
    words = ", ".join(map(repr, options))
    return Rule(words, lambda value: isinstance(value, str | None) and value in options)


NONE = one_of(None)
FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
FINITE = number("a finite number", math.isfinite)
POSITIVE = number("a finite number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a finite number of at least 0", lambda value: 0 <= value < math.inf)
COST = number("a number above 0", lambda value: value > 0)
SHARE = number("a number above 0 and at most 1", lambda value: 0 < value <= 1)
COUNT = number("a whole number above 0", lambda value: value > 0, Integral)
WHOLE = number("a whole number of at least 0", lambda value: value >= 0, Integral)


def check_parameters(owner: object, rules: Mapping[str, Rule]) -> None:
    """Raise ParameterError for the first attribute of `owner` that breaks its rule."""
    for name, rule in rules.items():
        if not rule.accepts(value := getattr(owner, name)):
            check_values(type(owner).__name__, **{name: (value, rule)})


def check_values(owner: str, **arguments: tuple[Any, Rule]) -> None:
    """The same for the arguments of the function `owner`, each given with its rule."""
    for name, (value, rule) in arguments.items():
        if not rule.accepts(value):
            where = f"The {name!r} parameter of {owner}"
            raise ParameterError(f"{where} must be {rule.words}. Got {value!r} instead.")
