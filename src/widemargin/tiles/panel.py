"""The innermost loops: a strip of rows against a panel of columns.

A panel holds one `wide` vector of data rows, transposed, so that each feature is one vector.
A row then meets the whole panel by one multiply-add for each of its nonzero features. Every inner
product is summed in the order of the features, so its value does not depend on the tile.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.runtime.arrays import Indices, Tile
from widemargin.runtime.jit import compiled, inlined
from widemargin.runtime.lanes import count, item, narrow, single, spread, store, wide
from widemargin.tiles.rows import Rows

STRIP = 48
"""Rows in a strip, a multiple of 6. More spreads fixed costs; fewer stay in the nearest cache."""

CACHE_LINE = 64


class Panel(NamedTuple):
    """Scratch space for one panel, and for one strip of values against it."""

    values: Tile
    norms: Tile
    strip: Tile
    places: NDArray[np.uint32]
    """For sparse rows, which vector holds each feature. Absent features share vector 0."""


@compiled
def new_panel(rows: Rows, members: Indices) -> Panel:
    """Room for any panel of `members`."""
    lanes, depth = count(wide(rows.norms, 0)), rows.width
    if rows.sparse:
        longest = 0
        for i in members:
            longest = max(longest, rows.stops[i] - rows.starts[i])
        depth = min(depth, lanes * longest) + 1
    space = np.empty((1 + STRIP + depth + 1) * lanes, rows.values.dtype)
    space = space[-np.intp(space.ctypes.data) % CACHE_LINE // space.itemsize :]
    space[: (2 + STRIP) * lanes] = 0
    places = np.zeros(rows.width if rows.sparse else 0, np.uint32)
    return Panel(space[(1 + STRIP) * lanes :], space[:lanes], space[lanes:], places)


@inlined
def pack(panel: Panel, rows: Rows, members: Indices) -> None:
    """Transpose `members`, which are at most one `wide` vector of rows, into the panel."""
    values, places = panel.values, panel.places
    lanes, step = count(wide(values, 0)), count(narrow(values, 0))
    for lane in range(len(members)):
        panel.norms[lane] = rows.norms[members[lane]]
    if rows.sparse:
        used = 0
        for lane, i in enumerate(members):
            for entry in range(rows.starts[i], rows.stops[i]):
                feature = item(rows.features, entry)
                if places[feature] == 0:
                    used += 1
                    places[feature] = used
                    store(values, used * lanes, wide(values, 0))
                values[np.uintp(places[feature] * lanes + lane)] = item(rows.values, entry)
    else:  # one `narrow` slab after another, the last filled up with copies
        for lane in range(-(-len(members) // step) * step):
            start = rows.starts[members[min(lane, len(members) - 1)]]
            slab = lane // step * step * rows.width + lane % step
            for k in range(rows.width):
                values[np.uintp(slab + k * step)] = item(rows.values, start + k)


@inlined
def unpack(panel: Panel, rows: Rows, members: Indices) -> None:
    """Forget the features of `members`, to be ready for the next panel."""
    if not rows.sparse:
        return
    if rows.width < 64 * len(members):
        panel.places[:] = 0
        return
    for i in members:
        for entry in range(rows.starts[i], rows.stops[i]):
            panel.places[item(rows.features, entry)] = 0


@inlined
def _primitive(product: Any, norm: Any, norms: Any, of_distance: bool) -> Any:
    return (norms + norm) - 2 * product if of_distance else product


@inlined
def fill_strip(panel: Panel, rows: Rows, members: Indices, lanes: int, of_distance: bool) -> None:
    """Inner products or square distances of at most STRIP `members` with the panel's `lanes`."""
    if not rows.sparse and lanes <= count(single(panel.values, 0)):
        _dense_strip(panel, rows, members, 1, single, of_distance)
    elif not rows.sparse:
        _dense_strip(panel, rows, members, lanes, narrow, of_distance)
    elif lanes <= count(narrow(panel.values, 0)):
        _sparse_strip(panel, rows, members, narrow, of_distance)
    else:
        _sparse_strip(panel, rows, members, wide, of_distance)


@inlined
def _sparse_strip(panel: Panel, rows: Rows, members: Indices, load: Any, of_distance: bool) -> None:
    values, places, pitch = panel.values, panel.places, count(wide(panel.values, 0))
    for r in range(len(members)):
        i = item(members, r)
        total = spread(0, load(values, 0))
        for entry in range(item(rows.starts, i), item(rows.stops, i)):
            place = item(places, item(rows.features, entry))
            total += item(rows.values, entry) * load(values, place * pitch)
        total = _primitive(total, item(rows.norms, i), load(panel.norms, 0), of_distance)
        store(panel.strip, r * pitch, total)


@inlined
def _dense_strip(
    panel: Panel, rows: Rows, members: Indices, lanes: int, load: Any, of_distance: bool
) -> None:
    """Six rows at a time share each load from the panel, and their sums fill the registers."""
    x, width, last = rows.values, rows.width, len(members) - 1
    pitch, step = count(wide(x, 0)), count(narrow(x, 0))
    for first in range(0, lanes, step):
        for r in range(0, len(members), 6):
            i0, i1 = item(members, r), item(members, min(r + 1, last))
            i2, i3 = item(members, min(r + 2, last)), item(members, min(r + 3, last))
            i4, i5 = item(members, min(r + 4, last)), item(members, min(r + 5, last))
            s0 = s1 = s2 = s3 = s4 = s5 = spread(0, load(x, 0))
            for k in range(width):
                z = load(panel.values, first * width + k * step)
                s0 += item(x, i0 * width + k) * z
                s1 += item(x, i1 * width + k) * z
                s2 += item(x, i2 * width + k) * z
                s3 += item(x, i3 * width + k) * z
                s4 += item(x, i4 * width + k) * z
                s5 += item(x, i5 * width + k) * z
            at, norms = r * pitch + first, load(panel.norms, first)
            for i, total in (i0, s0), (i1, s1), (i2, s2), (i3, s3), (i4, s4), (i5, s5):
                store(panel.strip, at, _primitive(total, item(rows.norms, i), norms, of_distance))
                at += pitch
