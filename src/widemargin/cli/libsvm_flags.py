"""LIBSVM's flags. Usual parsers cannot read them: `-w-1 5` is one, and `-h` is not help."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class UsageError(ValueError):
    """The command line is not one that the program takes."""


class Flag(NamedTuple):
    """A flag that is followed by `arity` values."""

    default: Any
    words: str = "a number"
    accepts: Callable[[float], bool] = math.isfinite
    kind: Callable[[Any], Any] = float
    arity: int = 1

    def read(self, name: str, values: list[str]) -> Any:
        """The flag's value, from the words after it."""
        if len(values) < self.arity:
            raise UsageError(f"{name} must be followed by {self.words}.")
        found = [self._one(name, value) for value in values]
        return found[0] if self.arity == 1 else tuple(found) or True

    def _one(self, name: str, value: str) -> Any:
        try:
            if self.kind is str:
                return value
            if math.isfinite(number := float(value)) and self.accepts(number):
                return self.kind(number)
        except ValueError:
            pass
        raise UsageError(f"{name} must be {self.words}, not {value!r}.")


def choice(default: int, last: int) -> Flag:
    """One of the numbers from 0 to `last`."""
    return Flag(default, f"a whole number from 0 to {last}", lambda v: v in range(last + 1), int)


SWITCH = Flag(False, arity=0)


def parse(
    arguments: list[str], flags: Mapping[str, Flag], files: range
) -> tuple[dict[str, Any], list[str]]:
    """Each flag's value by its letter, and the file names after them.

    The flag "w" has a label joined to it, and its value is a dict by label.
    """
    values, rest = {letter: flag.default for letter, flag in flags.items()}, list(arguments)
    while rest and rest[0].startswith("-"):
        name = rest.pop(0)
        letter, label = name[1:2], name[2:]
        if letter not in flags or (label and letter != "w"):
            raise UsageError(f"unknown option {name!r}.")
        flag = flags[letter]
        value, rest = flag.read(name, rest[: flag.arity]), rest[flag.arity :]
        if letter == "w":
            key = Flag(None, "a class label, as in -w1").read("What is joined to -w", [label])
            value = values["w"] | {key: value * values["w"].get(key, 1)}
        values[letter] = value
    if len(rest) not in files:
        counts = " or ".join(map(str, files))
        raise UsageError(f"expected {counts} file names after the options, but got {rest}.")
    return values, rest
