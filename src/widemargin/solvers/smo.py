"""Sequential minimal optimisation on one block, with second-order choice of the pair.

The pair is chosen as in Fan, Chen and Lin (2005). Each step is two SIMD passes over the block.
"""

import numpy as np

from widemargin.runtime.arrays import Tile
from widemargin.runtime.jit import compiled, inlined
from widemargin.runtime.lanes import count, larger, largest, narrow, spread, store, tagged
from widemargin.solvers.variables import Variables, ceiling, fall_offset, floor, rise_offset

ALMOST = 1 - 1e-14
"""A step that stops this near a bound was meant to reach it."""


@inlined
def _set_offsets(v: Variables, t: int, rise: Tile, fall: Tile) -> None:
    rise[v.groups[t], t] = rise_offset(v.beta[t], v.upper[t], v.tube)
    fall[v.groups[t], t] = fall_offset(v.beta[t], v.lower[t], v.tube)


@compiled
def smo(K: Tile, v: Variables, tol: float, max_steps: int) -> tuple[int, bool]:
    """Improve `v.beta` in place. Return the steps taken, and whether it meets `tol`."""
    size, pitch = K.shape
    lanes = count(narrow(K, 0))
    # Groups take turns, and each sees the other's variables, and the padding, as blocked.
    rise, fall = np.empty((2, v.group_count, pitch), K.dtype)
    gradient, diagonal = np.zeros((2, pitch), K.dtype)
    rise[:], fall[:] = np.inf, -np.inf
    # Slopes are taken from the group's latest level, so that rounding and tags cost them no digits.
    origin, level = np.zeros((2, v.group_count))
    least_curvature = 0.0
    for t in range(size):
        _set_offsets(v, t, rise, fall)
        diagonal[t] = K[t, t]
        least_curvature += abs(K[t, t]) * np.finfo(K.dtype).eps / size
        if rise[v.groups[t], t] == fall[v.groups[t], t]:
            origin[v.groups[t]] = v.gradient[t] + rise[v.groups[t], t]
    for t in range(size):
        gradient[t] = v.gradient[t] - origin[v.groups[t]]
    least_curvature = max(least_curvature, 1e-150 if K.itemsize == 8 else 1e-20)

    i = j = group = steps = settled = 0
    step = 0.0
    while settled < v.group_count:
        group = (group + 1) % v.group_count
        best = spread(-np.inf, narrow(K, 0))
        for t in range(0, size, lanes):
            g = narrow(gradient, t) + step * (narrow(K, i * pitch + t) - narrow(K, j * pitch + t))
            store(gradient, t, g)
            best = larger(tagged(level[group] - (g + narrow(rise, group * pitch + t)), t), best)
        top, i = largest(best)
        step, settled = 0.0, settled + 1
        if top == -np.inf:
            continue
        level[group] = gradient[i] + rise[group, i]

        best = steepest = spread(0, best)
        for t in range(0, size, lanes):
            slope = larger(narrow(gradient, t) + narrow(fall, group * pitch + t) - level[group], 0)
            curvature = narrow(diagonal, t) + diagonal[i] - 2 * narrow(K, i * pitch + t)
            best = larger(tagged(slope * slope / larger(curvature, least_curvature), t), best)
            steepest = larger(slope, steepest)
        if largest(steepest)[0] <= tol:
            continue
        if steps >= max_steps:
            return steps, False
        j = min(largest(best)[1], size - 1)

        top, bottom = ceiling(v.beta[i], v.upper[i], v.tube), floor(v.beta[j], v.lower[j], v.tube)
        room_i, room_j = top - v.beta[i], v.beta[j] - bottom
        bend = max(diagonal[i] + diagonal[j] - 2 * K[i, j], least_curvature)
        step = min((gradient[j] + fall[group, j] - level[group]) / bend, room_i, room_j)
        if not step > 0:  # the gains overflowed or vanished
            return steps, False
        v.beta[i] = top if step >= room_i * ALMOST else v.beta[i] + step
        v.beta[j] = bottom if step >= room_j * ALMOST else v.beta[j] - step
        _set_offsets(v, i, rise, fall)
        _set_offsets(v, j, rise, fall)
        steps, settled = steps + 1, 0
    return steps, True
