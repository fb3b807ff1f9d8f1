"""Rules for a model file's fields. Compiled code checks no bounds, so these have to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from widemargin.runtime.parameters import WHOLE, Rule, number

REAL = number("a number", lambda _: True)


def instance(*kinds: type) -> Rule:
    """An object of one of these classes."""
    words = " or ".join(kind.__name__ for kind in kinds)
    return Rule(f"of type {words}", lambda value: isinstance(value, kinds))


def take(fields: Mapping[str, Any], name: str, rule: Rule) -> Any:
    """A field that keeps its rule. One that is absent counts as None."""
    if not rule.accepts(value := fields.get(name)):
        raise ValueError(f"its field {name!r} must be {rule.words}")
    return value


class Sizes(dict[str, int]):
    """Named lengths. The first field to use a name sets it, and all later ones must agree."""

    def agree(self, names: tuple[str, ...], shape: tuple[int, ...]) -> bool:
        """Whether a shape has the lengths of these names."""
        return len(names) == len(shape) and all(
            self.setdefault(name, size) == size for name, size in zip(names, shape, strict=True)
        )

    def length(self, name: str) -> Rule:
        """The length itself."""
        return Rule(
            f"the number of {name}", lambda v: WHOLE.accepts(v) and self.agree((name,), (v,))
        )

    def array(self, dtype: Any, *names: str) -> Rule:
        """A dense array of a `dtype`, or of any if that is None."""
        return Rule(
            f"an array of {np.dtype(dtype) if dtype else 'values'}, {' by '.join(names)}",
            lambda v: (
                type(v) is np.ndarray
                and (dtype is None or v.dtype == dtype)
                and self.agree(names, v.shape)
            ),
        )

    def finite(self, *names: str) -> Rule:
        """A dense array of finite numbers."""
        rule = self.array(float, *names)
        return Rule(f"{rule.words}, all finite", lambda v: rule.accepts(v) and np.isfinite(v).all())

    def sparse(self, *names: str) -> Rule:
        """A sparse matrix of finite numbers."""
        return Rule(
            f"a finite sparse matrix, {' by '.join(names)}",
            lambda v: (
                issparse(v)
                and v.dtype == float
                and self.agree(names, v.shape)
                and np.isfinite(v.data).all()
            ),
        )

    def indices(self, among: str, name: str) -> Rule:
        """A vector of places `among` a length that is set already."""
        rule = self.array(np.int64, name)
        return Rule(
            f"{rule.words}, each the number of one of the {among}",
            lambda v: rule.accepts(v) and ((v >= 0) & (v < self[among])).all(),
        )
