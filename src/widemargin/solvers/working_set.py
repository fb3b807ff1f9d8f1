"""Which variables to optimise next, and which to set aside."""

import math

import numpy as np
from numpy.typing import NDArray

from widemargin.runtime.arrays import Indices
from widemargin.runtime.jit import compiled
from widemargin.solvers.roster import Roster
from widemargin.solvers.variables import Slopes, Variables

BINS = 256
"""Steps of rank within the violation. Ranks below BINS violate; those up to 2·BINS nearly do."""

RANKS = 2 * BINS

WHOLE = 256
"""Up to this many variables, one block holds them all."""

FRESH = 3.5
"""Newcomers to a working set, over √n. More means fewer rounds, but blocks that cost more."""

GROWTH = 0.5
"""The fewest newcomers for each free variable that stays on."""

MOST_KEPT = 0.75
"""The share of the largest block that may go to variables that stay on."""

WORTH_SHELVING = 0.7
"""Variables are shelved once less than this share of them violate."""


def next_working_set(
    roster: Roster, slopes: Slopes, least: int, limit: int, shrink: bool, seed: int
) -> Indices:
    """At most `limit` players: the last set's free variables, and `least` violators or more.

    If `shrink`, players that violate nothing may be shelved first.
    """
    n = len(roster.rows)
    if n <= min(WHOLE, limit):
        return roster.everyone[:n]
    ranks, queues = np.empty(n, np.int16), np.empty(n, np.int8)
    if rank(roster.playing, slopes, ranks, queues) < WORTH_SHELVING * n and shrink:
        staying = roster.shelve(ranks >= BINS)
        ranks, queues, n = ranks[staying], queues[staying], len(staying)
    kept = roster.free
    fresh = int(max(FRESH * math.sqrt(len(roster.everyone)), GROWTH * len(kept), least))
    if n <= min(len(kept) + fresh, limit):
        return roster.everyone[:n]
    if len(kept) > (most := int(MOST_KEPT * limit)):
        kept = np.random.default_rng(seed).choice(kept, most, replace=False)
    fresh = min(fresh, limit - len(kept))
    chosen = np.empty(len(kept) + fresh, np.intp)
    return chosen[: choose(ranks, queues, kept, fresh // (2 * roster.playing.group_count), chosen)]


@compiled
def rank(v: Variables, slopes: Slopes, ranks: NDArray[np.int16], queues: NDArray[np.int8]) -> int:
    """Rank the variables, worst violators first, and count those that violate at all.

    Each group has one queue for variables that want to rise, and one for those that want to fall.
    """
    violators, scale = 0, BINS / slopes.violation
    for group in range(v.group_count):
        low, high = slopes.low[group], slopes.high[group]
        for t in range(len(ranks)):
            if v.groups[t] == group:
                up, down = high - slopes.rise[t], slopes.fall[t] - low
                depth = BINS - max(up, down) * scale
                ranks[t] = max(depth, 0.0) if depth < RANKS else RANKS
                queues[t] = 2 * group + (down > up)
                violators += depth < BINS
    return violators


@compiled
def choose(
    ranks: NDArray[np.int16], queues: NDArray[np.int8], kept: Indices, quota: int, out: Indices
) -> int:
    """Put in `out`, in order, the `kept` variables and the first `quota` others of each queue.

    A histogram finds each queue's cut-off. Ties there are taken at even intervals, since
    neighbouring rows tend to be alike, and a working set gains most from variety.
    """
    counts = np.zeros((4, RANKS + 1), np.intp)
    for t in kept:
        ranks[t] = RANKS
    for t in range(len(ranks)):
        counts[np.uintp(queues[t]), np.uintp(ranks[t])] += 1
    cutoff, wanted, credit = np.zeros((3, 4), np.intp)
    for q in range(4):
        wanted[q] = quota
        while cutoff[q] < RANKS - 1 and counts[q, cutoff[q]] < wanted[q]:
            wanted[q] -= counts[q, cutoff[q]]
            cutoff[q] += 1
    for t in kept:
        ranks[t] = -1
    size = 0
    for t in range(len(ranks)):
        q = int(queues[t])
        if ranks[t] > cutoff[q]:
            continue
        if ranks[t] == cutoff[q]:
            credit[q] += wanted[q]
            if credit[q] < counts[q, cutoff[q]]:
                continue
            credit[q] -= counts[q, cutoff[q]]
        out[size] = t
        size += 1
    return size
