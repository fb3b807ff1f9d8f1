"""Products of data rows with explicit weights, for the linear kernel."""

import numpy as np

from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.jit import compiled, dot, inlined
from widemargin.runtime.lanes import item, prefetch
from widemargin.tiles.rows import Rows


@inlined
def row_times(rows: Rows, i: int, w: Vector) -> float:
    """⟨row i, w⟩."""
    start, stop = item(rows.starts, i), item(rows.stops, i)
    if not rows.sparse:
        return float(dot(rows.values[start:stop], w))
    even = odd = 0.0  # two chains of additions overlap
    for entry in range(start, stop - 1, 2):
        even += item(rows.values, entry) * item(w, item(rows.features, entry))
        odd += item(rows.values, entry + 1) * item(w, item(rows.features, entry + 1))
    if (stop - start) & 1:
        even += item(rows.values, stop - 1) * item(w, item(rows.features, stop - 1))
    return even + odd


@inlined
def _feature(rows: Rows, start: int, entry: int) -> np.uintp:
    return np.uintp(item(rows.features, entry)) if rows.sparse else np.uintp(entry - start)


@inlined
def expect_row(rows: Rows, i: int) -> None:
    """Start to load row i, since the processor cannot foresee a random order."""
    start = item(rows.starts, i)
    for line in range(4):
        prefetch(rows.values, start + 8 * line)
    for line in range(2 * rows.sparse):
        prefetch(rows.features, start + 16 * line)


@inlined
def add_row(rows: Rows, i: int, factor: float, out: Vector) -> None:
    """out += factor · row i."""
    start, stop = item(rows.starts, i), item(rows.stops, i)
    if rows.sparse:
        for entry in range(start, stop):
            out[item(rows.features, entry)] += factor * item(rows.values, entry)
    else:
        for k in range(stop - start):
            out[k] += factor * item(rows.values, start + k)


@compiled
def times(rows: Rows, members: Indices, w: Vector, out: Vector) -> None:
    """out = rows[members] @ w."""
    for r in range(len(members)):
        out[r] = row_times(rows, members[r], w)


@compiled
def add_rows(rows: Rows, members: Indices, factors: Vector, out: Vector) -> None:
    """out += factors @ rows[members]."""
    for r in range(len(members)):
        if factors[r] != 0:
            add_row(rows, members[r], factors[r], out)


@compiled
def add_diagonal(rows: Rows, members: Indices, factors: Vector, out: Vector) -> None:
    """out += factors @ rows[members]²."""
    for r in range(len(members)):
        start = rows.starts[members[r]]
        for entry in range(start, rows.stops[members[r]]):
            out[_feature(rows, start, entry)] += factors[r] * item(rows.values, entry) ** 2


@compiled
def add_squares_times(
    theta: Vector, rows: Rows, members: Indices, factors: Vector, groups: Indices, out: Vector
) -> None:
    """out += Σ factor · z ⟨z, theta⟩, where z is a row followed by a 1 for its group."""
    for r in range(len(members)):
        bias = rows.width + groups[r]
        factor = factors[r] * (row_times(rows, members[r], theta) + theta[bias])
        add_row(rows, members[r], factor, out)
        out[bias] += factor


@compiled
def add_squares(rows: Rows, members: Indices, factors: Vector, out: Matrix) -> None:
    """Add Σ factor · x xᵀ over the `members` to the lower triangle of `out`."""
    for r in range(len(members)):
        start = rows.starts[members[r]]
        for entry in range(start, rows.stops[members[r]]):
            j, scaled = _feature(rows, start, entry), factors[r] * item(rows.values, entry)
            for other in range(start, entry + 1):
                out[j, _feature(rows, start, other)] += scaled * item(rows.values, other)


def entries_of(rows: Rows, members: Indices) -> tuple[Indices, Indices]:
    """Where the entries of `members` are stored, and where each member's run of them ends."""
    lengths = rows.stops[members] - rows.starts[members]
    ends = np.concatenate([[0], lengths.cumsum()])
    return np.arange(ends[-1]) + (rows.starts[members] - ends[:-1]).repeat(lengths), ends
