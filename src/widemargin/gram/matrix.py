"""The Gram matrix of a whole data set, which all the machines of a fit share."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from widemargin.gram.device import Device
from widemargin.gram.view import GramView
from widemargin.gram.workspace import Workspace
from widemargin.kernels.base import Kernel
from widemargin.kernels.linear import Linear
from widemargin.kernels.mercer import examine
from widemargin.kernels.points import Points
from widemargin.kernels.stored import Store
from widemargin.runtime.arrays import Data, Indices, Precision
from widemargin.runtime.memory import kernel_budget
from widemargin.runtime.team import Team

R = TypeVar("R")

SMALL = 1000
"""Up to this many rows, float32 would save too little to be worth its rounding."""

WORTH_THREADS = 2e6
"""Cycles of kernel values in all the subsets, below which threads would only queue for the GIL."""

SINGLE_RANGE = 1e-12, 1e12
"""Sizes of kernel values that float32 can square and sum."""

SINGLE_NORM = 1e4
"""A square norm, in kernel widths, beyond which float32 distances are plainly too coarse."""

PROBE_ROWS = 200
"""Rows on which a kernel of unknown character is tested."""

PROBE_NOISE = 1e-5
"""Relative asymmetry or negativity that is put down to rounding in the user's own arithmetic."""


class Gram:
    """`kernel` between the rows of `X`. No label enters it, and no value exists until it is needed.

    `cache_size` bounds, in MB, the kernel values that all threads hold together, counting
    those in a `store`, where costly values are all computed at once.
    """

    def __init__(
        self,
        kernel: Kernel,
        X: Data,
        team: Team,
        cache_size: float | None = None,
        store: Store | None = None,
        device: Device | None = None,
    ) -> None:
        self.kernel, self.X, self.team, self.device = kernel, X, team, device or Device()
        n = X.shape[0]
        self._budget = kernel_budget(cache_size, need=64 * n * n)
        self._points: dict[Precision, Points] = {}
        self._lock = threading.Lock()
        self.precision: Precision = np.float32 if n > SMALL and self._suits_single() else np.float64
        """The precision in which solves begin."""
        if not np.isfinite(self.points(self.precision).magnitudes).all():
            raise ValueError(
                f"{kernel!r} overflows float64 on these data. "
                "Scale the features, or use a smaller gamma or degree."
            )
        self.definite = self._probe() if kernel.definite is None else kernel.definite
        """False if the matrix is known not to be positive semidefinite."""
        if store and self.device.native and Workspace.caches(points := self.points(self.precision)):
            self._points[self.precision] = store.holding(kernel, points, team)
        self._budget -= store.size if store else 0

    def points(self, precision: Precision) -> Points:
        """The rows, prepared on first use."""
        with self._lock:
            if precision not in self._points:
                self._points[precision] = self.device.prepare(
                    self.kernel, self.X, precision, self.team
                )
            return self._points[precision]

    def view(self) -> GramView:
        """The view on all the rows, with all the memory."""
        n = self.X.shape[0]
        return GramView(
            self.points,
            self.precision,
            np.arange(n),
            Workspace(self._budget, 1, n),
            self.team,
            self.definite,
        )

    def map(
        self, work: Callable[[int, GramView], R], subsets: Sequence[Indices], *, apart: bool = False
    ) -> list[R]:
        """`work(k, view)` for the view on each `subsets[k]`, several at a time where that pays.

        Subsets that are one and the same array take turns, to share their cached rows, unless
        they are to stay `apart`.
        """
        points = self.points(self.precision)
        longest = max(map(len, subsets), default=0)
        share_rows = (
            not apart and all(rows is subsets[0] for rows in subsets) and Workspace.caches(points)
        )
        width = 1
        work_in_all = sum(len(rows) for rows in subsets) * longest * (points.cost + 1)
        if len(subsets) > 1 and not share_rows and (apart or work_in_all > WORTH_THREADS):
            width = min(self.team.size, len(subsets), Workspace.how_many(self._budget, longest))
        idle = [Workspace(self._budget, width, longest) for _ in range(width)]
        order = sorted(range(len(subsets)), key=lambda k: -len(subsets[k]))

        def run(k: int) -> R:
            workspace = idle.pop()
            result = work(
                k,
                GramView(
                    self.points, self.precision, subsets[k], workspace, self.team, self.definite
                ),
            )
            idle.append(workspace)
            return result

        results = dict(zip(order, self.team.map(run, order, width), strict=True))
        return [results[k] for k in range(len(subsets))]

    def _suits_single(self) -> bool:
        if isinstance(self.kernel, Linear):  # its solver reads the rows, not kernel values
            return False
        points = self.points(np.float32)
        if points.precision is not np.float32:
            self._points[np.float64] = points
            return False
        size = np.abs(points.diagonal).max()
        low, high = SINGLE_RANGE
        if low < size < high and points.magnitudes.max() < SINGLE_NORM * max(size, 1):
            return True
        del self._points[np.float32]
        return False

    def _probe(self) -> bool:
        """Whether a sample looks positive semidefinite. It can refute that, never prove it."""
        n, points = self.X.shape[0], self.points(np.float64)
        rows = np.arange(0, n, -(-n // PROBE_ROWS))
        K = points.block(rows, points, rows, self.team)
        if not (check := examine(K, PROBE_NOISE)).symmetric:
            raise ValueError(
                "The kernel is not symmetric: k(x, z) and k(z, x) differ by up to "
                f"{check.asymmetry:.3g}. Use the mean of the two."
            )
        return bool(check and points.diagonal.min() >= -PROBE_NOISE * np.abs(K).max())
