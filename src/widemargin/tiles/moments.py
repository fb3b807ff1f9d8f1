"""Weighted means and variances of columns, the same to the last bit for dense and sparse data."""

import numpy as np

from widemargin.runtime.arrays import Data, Matrix, Vector
from widemargin.runtime.jit import compiled
from widemargin.runtime.team import Team
from widemargin.tiles.rows import Frame, Rows

MOST_PARTS, LEAST_ROWS = 16, 1024
"""Parts follow from the shape alone, so that the count of threads cannot change the sums."""


def column_moments(X: Data, weights: Vector, team: Team) -> tuple[Vector, Vector]:
    """The mean and the variance of each column."""
    n, width = X.shape
    frame = Frame.around(X, 1.0, centred=True)
    step = max(-(-n // MOST_PARTS), width, LEAST_ROWS)

    def part(start: int) -> Matrix:
        sums, span = np.zeros((2, width)), slice(start, start + step)
        _add_powers(frame.rows(X[span], np.float64, team), weights[span], sums[0], sums[1])
        return sums

    first, second = np.sum(team.map(part, range(0, n, step)), axis=0) / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        return frame.centre + first, np.maximum(second - first**2, 0)


@compiled
def _add_powers(rows: Rows, weights: Vector, first: Vector, second: Vector) -> None:
    for i, weight in enumerate(weights):
        span = slice(rows.starts[i], rows.stops[i])
        values, features = rows.values[span], rows.features[span]
        for entry in range(len(values)):
            k = np.uintp(features[entry] if rows.sparse else entry)
            first[k] += weight * values[entry]
            second[k] += weight * values[entry] * values[entry]
