"""Kernel rows that are kept for reuse."""

from typing import Any

import numpy as np

from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Indices
from widemargin.runtime.team import Team


class RowCache:
    """Whole rows of the Gram matrix of `points[rows]`. The one used longest ago makes way."""

    def __init__(self, points: Points, rows: Indices, memory: Any) -> None:
        self.points, self.rows = points, rows
        n = len(rows)
        capacity = min(len(memory) // n, n)
        self.values = memory[: capacity * n].reshape(capacity, n)
        self.slots = np.full(n, -1)
        """Where in `values` each row is, or -1."""
        self._owners = np.empty(capacity, np.intp)
        self._last_used = np.zeros(capacity, np.intp)
        self._filled = self._clock = 0

    def fetch(self, wanted: Indices, reach: int, team: Team) -> Indices | None:
        """The slots of the `wanted` rows, or None if `reach` fresh values each are cheaper."""
        slots = self.slots[wanted]
        absent = slots < 0
        missing = wanted[absent]
        capacity, n = self.values.shape
        evictions = self._filled + len(missing) - capacity
        # While there is room, a whole row is an investment: the final check will need it.
        if evictions > 0 and (len(wanted) > capacity or len(missing) * n > len(wanted) * reach):
            return None
        self._clock += 1
        self._last_used[slots[~absent]] = self._clock
        if len(missing):
            fresh = np.arange(self._filled, min(self._filled + len(missing), capacity))
            if evictions > 0:
                oldest = np.argpartition(self._last_used[: self._filled], evictions - 1)[:evictions]
                self.slots[self._owners[oldest]] = -1
                fresh = np.concatenate([fresh, oldest])
            self.points.fill(self.rows[missing], self.points, self.rows, self.values, fresh, team)
            self._filled = min(self._filled + len(missing), capacity)
            self.slots[missing] = slots[absent] = fresh
            self._owners[fresh], self._last_used[fresh] = missing, self._clock
        return slots
