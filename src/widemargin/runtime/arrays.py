"""Names for the arrays that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]

Tile: TypeAlias = NDArray[Any]
"""Values in the working precision."""

Precision: TypeAlias = type[np.float32] | type[np.float64]

Data: TypeAlias = Any
"""One example a row: a numeric 2-D array, a CSR matrix with sorted, distinct indices, or a 1-D
array of objects such as strings."""


def nonzero_rows(values: NDArray[Any]) -> Indices:
    """Which entries of a vector, or rows of a matrix, are not all zero."""
    return np.flatnonzero(values if values.ndim == 1 else values.any(axis=1))
