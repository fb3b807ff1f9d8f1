"""Blocks of kernel values, and their products with weights, without a matrix in between.

Products are summed in working precision within each STRIP of rows, and in float64 across strips.
Computed and stored values are summed in just the same way, so no cache can change a result.
"""

from typing import NamedTuple, Self

import numpy as np

from widemargin.runtime.arrays import Indices, Matrix, Tile, Vector
from widemargin.runtime.jit import compiled, inlined
from widemargin.runtime.lanes import count, item, spread, store, wide
from widemargin.runtime.team import Team
from widemargin.tiles.panel import STRIP, Panel, fill_strip, new_panel, pack, unpack
from widemargin.tiles.profile import Profile, call
from widemargin.tiles.rows import Rows

GATHER_COST = 6
"""Contiguous values that can be read in the time of one scattered value."""


class Weights(NamedTuple):
    """A CSR matrix with a row for each machine, and sorted columns: places in a list of rows."""

    values: Vector
    places: Indices
    ends: Indices

    @classmethod
    def of(cls, values: Vector) -> Self:
        """The weights of a single machine, or of one for each column of a matrix."""
        if values.ndim == 1:
            return cls(values, np.arange(len(values)), np.array([0, len(values)]))
        machines, places = values.T.nonzero()
        ends = machines.searchsorted(np.arange(values.shape[1] + 1))
        return cls(values[places, machines], np.ascontiguousarray(places), ends)


@inlined
def _evaluate(panel: Panel, profile: Profile, left: Rows, members: Indices, lanes: int) -> None:
    if profile.fold:
        against = panel.values, panel.places, left.width, profile.parameters
        for r in range(len(members)):
            start, stop = left.starts[members[r]], left.stops[members[r]]
            out = panel.strip[r * count(wide(panel.strip, 0)) :]
            call(
                profile.fold,
                (out, left.values[start:], left.features[start:], stop - start, *against),
            )
    else:
        fill_strip(panel, left, members, lanes, profile.of_distance)
    call(profile.formula, (panel.strip, len(members), lanes, profile.parameters))


@compiled
def sweep(
    profile: Profile,
    left: Rows,
    rows: Indices,
    right: Rows,
    columns: Indices,
    start: int,
    stop: int,
    block: Tile,
    slots: Indices,
    weights: Weights,
    sums: Matrix,
) -> None:
    """Compute K = k(left[rows], right[columns[start:stop]]), and keep it or multiply by it.

    If there are `slots`, block[slots, start:stop] = K. And sums[:, start:stop] += weights @ K.
    """
    panel = new_panel(right, columns[start:stop])
    strip, pitch = panel.strip, count(wide(panel.strip, 0))
    machines = len(sums)
    totals, cursors = np.empty((machines, pitch)), np.empty(machines, np.intp)
    partial = np.empty(pitch, strip.dtype)
    for first in range(start, stop, pitch):
        members = columns[first : min(first + pitch, stop)]
        lanes = len(members)
        pack(panel, right, members)
        for m in range(machines):
            cursors[m] = weights.ends[m]
            for lane in range(lanes):
                totals[m, lane] = item(sums, m * sums.shape[1] + first + lane)
        for top in range(0, len(rows), STRIP):
            _evaluate(panel, profile, left, rows[top : top + STRIP], lanes)
            for r in range(min(STRIP, len(slots) - top)):
                at = slots[top + r]
                if lanes == pitch:
                    store(block, at * block.shape[1] + first, wide(strip, r * pitch))
                else:
                    for lane in range(lanes):
                        block[at, first + lane] = item(strip, r * pitch + lane)
            for m in range(machines):
                entry, end = cursors[m], item(weights.ends, m + 1)
                total = spread(0, wide(strip, 0))
                while entry < end and item(weights.places, entry) < top + STRIP:
                    r = item(weights.places, entry) - top
                    total += item(weights.values, entry) * wide(strip, r * pitch)
                    entry += 1
                if entry > cursors[m]:
                    cursors[m] = entry
                    store(partial, 0, total)
                    for lane in range(lanes):
                        totals[m, lane] += partial[lane]
        for m in range(machines):
            for lane in range(lanes):
                sums[m, first + lane] = totals[m, lane]
        unpack(panel, right, members)


def add_stored_product(
    block: Tile, slots: Indices, columns: Indices, weights: Weights, sums: Matrix, team: Team
) -> None:
    """sums += weights @ block[slots][:, columns]."""
    cost = len(weights.values) * block.itemsize / 6
    team.split(
        len(columns), cost, lambda a, b: add_stored(block, slots, columns[a:b], weights, sums, a)
    )


@compiled
def add_stored(
    block: Tile, slots: Indices, columns: Indices, weights: Weights, sums: Matrix, start: int
) -> None:
    """sums[:, start : start + len(columns)] += weights @ block[slots][:, columns]."""
    low, high = block.shape[1], 0
    for column in columns:
        low, high = min(low, column), max(high, column + 1)
    scattered = high - low > GATHER_COST * len(columns)
    partial = np.empty(len(columns) if scattered else max(high - low, 0), block.dtype)
    for m in range(len(sums)):
        entry, end, out = weights.ends[m], weights.ends[m + 1], sums[m, start:]
        while entry < end:
            bottom = (weights.places[entry] // STRIP + 1) * STRIP
            partial[:] = 0
            while entry < end and weights.places[entry] < bottom:
                weight = partial.dtype.type(weights.values[entry])
                row = slots[weights.places[entry]] * block.shape[1]
                if scattered:
                    for c in range(len(partial)):
                        partial[c] += weight * item(block, row + columns[c])
                else:
                    for c in range(len(partial)):
                        partial[c] += weight * item(block, row + low + c)
                entry += 1
            for c in range(len(columns)):
                out[c] += item(partial, c if scattered else columns[c] - low)


def copy_stored(
    block: Tile, slots: Indices, columns: Indices, out: Tile, places: Indices, team: Team
) -> None:
    """out[places, :len(columns)] = block[slots][:, columns]."""
    team.split(
        len(slots),
        GATHER_COST * len(columns),
        lambda a, b: _gather(block, slots[a:b], columns, out, places[a:b]),
    )


@compiled
def _gather(block: Tile, slots: Indices, columns: Indices, out: Tile, places: Indices) -> None:
    for r in range(len(slots)):
        row, place = slots[r] * block.shape[1], np.uintp(places[r])
        for c in range(len(columns)):
            out[place, c] = item(block, row + columns[c])


@compiled
def reprofile(profile: Profile, primitives: Tile, factor: float, out: Tile) -> None:
    """out = formula(factor · primitives), for flat arrays that hold whole `wide` vectors."""
    pitch = count(wide(out, 0))
    for first in range(0, len(out), STRIP * pitch):
        height = min(STRIP, (len(out) - first) // pitch)
        for at in range(first, first + height * pitch, pitch):
            store(out, at, factor * wide(primitives, at))
        call(profile.formula, (out[first:], height, pitch, profile.parameters))
