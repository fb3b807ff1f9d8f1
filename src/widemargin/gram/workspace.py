"""The memory that one solve may use: a block, and a cache of rows."""

import math
from typing import Any

import numpy as np

from widemargin.gram.cache import RowCache
from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Indices
from widemargin.runtime.team import ALIGNMENT

LARGEST_BLOCK, SMALLEST_BLOCK = 2048, 64
BLOCK_BYTES = 24
"""For each entry of a block: the value, and a solver's float64 copy and factor of it."""

WORTH_CACHING = 6.0
"""Cycles for a kernel value above which storing it beats computing it again."""


def pitch(size: int) -> int:
    """Room for whole SIMD vectors, plus a little so that rows do not collide in the cache."""
    return -(-size // ALIGNMENT) * ALIGNMENT + 16


class Workspace:
    """One of `count` equal shares of `budget` bytes. Solves reuse it, as fresh pages are slow."""

    def __init__(self, budget: int, count: int, longest: int) -> None:
        self.block_limit = self._block_limit(budget, longest)
        self.block = np.empty(self.block_limit * pitch(self.block_limit))
        self.share = budget // count
        self._count, self._useful = count, 32 * longest**2
        self._cache: RowCache | None = None
        self._memory: Any = None

    @staticmethod
    def _block_limit(budget: int, longest: int) -> int:
        """The count of threads plays no part here, because the size of blocks steers the solver."""
        affordable = max(math.isqrt(budget // (2 * BLOCK_BYTES)), SMALLEST_BLOCK)
        return min(affordable, LARGEST_BLOCK, max(2 * longest, 1))  # a row may have two variables

    @classmethod
    def how_many(cls, budget: int, longest: int) -> int:
        """The most workspaces that the budget allows."""
        return max(budget // (BLOCK_BYTES * cls._block_limit(budget, longest) ** 2), 1)

    @staticmethod
    def caches(points: Points) -> bool:
        """Whether rows of these points are worth keeping."""
        return (
            points.cacheable
            and points.cost > WORTH_CACHING * np.dtype(points.precision).itemsize / 4
        )

    def cache(self, points: Points, rows: Indices) -> RowCache | None:
        """A cache for these rows, still holding the last solve's values if it had the same rows."""
        if not self.caches(points):
            return None
        if not (self._cache and self._cache.points is points and self._cache.rows is rows):
            if not (self._cache and self._cache.points is points):
                self._cache = self._memory = None  # free the old room before taking the new
                spare = max(self.share - BLOCK_BYTES * self.block_limit**2, 0)
                room = min(
                    spare if points.room is None else points.room // self._count, self._useful
                )
                self._memory = points.reserve(room // np.dtype(points.precision).itemsize)
            self._cache = RowCache(points, rows, self._memory)
        return self._cache
