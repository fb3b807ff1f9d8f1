"""Kernel products, and whole jobs, on the workers of the current Dask client."""

import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from dask import delayed
from distributed import Client

from widemargin.devices.crew import Builder, Crew
from widemargin.gram.device import Device
from widemargin.kernels.base import Kernel
from widemargin.kernels.points import Points, WrappedPoints
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Vector
from widemargin.runtime.team import ALIGNMENT, Team
from widemargin.tiles.sweep import Weights

LEAST_JOB, LEAST_SHARE = 3e7, 1e-3
"""A product below both so many cycles, and this share of the Gram matrix, is not worth sending."""


class Cluster(Device):
    """The current `dask.distributed.Client`."""

    chunk_values, native = 2**21, False

    def __init__(self) -> None:
        try:
            self.client: Any = Client.current()
        except ValueError:
            raise RuntimeError(
                "device='dask' needs a running dask.distributed.Client. Create one first."
            ) from None
        self._crews: dict[Crew, weakref.ref[Points]] = {}

    def __exit__(self, *_: object) -> None:
        for crew in self._crews:
            crew.dismiss()

    @property
    def workers(self) -> int:
        return max(len(self.client.nthreads()), 1)

    def farm(
        self, build: Builder, work: Callable[[Any, Any], Any], items: Sequence[Any]
    ) -> Iterator[Any]:
        crew = Crew(self.client, build)
        try:
            yield from crew.map(work, items)
        finally:
            crew.dismiss()

    def by_block(self, work: Callable[[Any], Any], X: Any) -> list[Any]:
        blocks = X.rechunk({1: -1}).to_delayed().ravel()[np.array(X.chunks[0]) != 0]
        there = delayed(work, traverse=False)
        return list(self.client.compute([there(block) for block in blocks], sync=True))

    def prepare(self, kernel: Kernel, X: Data, precision: Precision, team: Team) -> Points:
        for idle in [crew for crew, points in self._crews.items() if points() is None]:
            del self._crews[idle]  # a search has gone on to another kernel
            idle.dismiss()
        crew = Crew(self.client, functools.partial(_prepare, kernel, X, precision))
        points = _SharedPoints(kernel.prepare(X, precision, team), crew)
        self._crews[crew] = weakref.ref(points)
        return points


def _prepare(kernel: Kernel, X: Data, precision: Precision, team: Team) -> tuple[Points, Team]:
    return kernel.prepare(X, precision, team), team


def _multiply(state: tuple[Points, Team], item: tuple[Any, ...]) -> Matrix:
    (points, team), (values, places, ends, rows, columns) = state, item
    if columns.dtype == np.uint8:
        columns = np.unpackbits(columns).view(bool).nonzero()[0]
    sums = np.zeros((len(ends) - 1, len(columns)))
    points.add_product(Weights(values, places, ends), rows, points, columns, sums, team)
    return sums


def _compact(columns: Indices) -> Any:
    """Many ascending row numbers travel as a bit mask."""
    if 64 * len(columns) < columns.max() or (np.diff(columns) <= 0).any():
        return columns
    mask = np.zeros(columns[-1] + 1, bool)
    mask[columns] = True
    return np.packbits(mask)


class _SharedPoints(WrappedPoints):
    """Points that every worker also holds. Each takes its share of a product's columns."""

    def __init__(self, inner: Points, crew: Crew) -> None:
        super().__init__(inner)
        self.cacheable, self._crew = False, crew
        self._last: tuple[Indices, list[slice], list[Any]] = np.arange(0), [], []

    def alike(self, X: Data, team: Team) -> Self:
        raise TypeError("A prediction goes to the workers whole.")

    @property
    def diagonal(self) -> Vector:
        return self.inner.diagonal

    @property
    def magnitudes(self) -> Vector:
        return self.inner.magnitudes

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        least = min(LEAST_JOB / self.cost, LEAST_SHARE * len(self.diagonal) ** 2)
        if len(rows) * len(columns) <= least:
            super().add_product(weights, rows, other, columns, sums, team)
            return
        parts, shares = self._divide(columns)
        items = [(*weights, rows, share) for share in shares]
        for part, found in zip(parts, self._crew.map(_multiply, items), strict=True):
            sums[:, part] += found

    def _divide(self, columns: Indices) -> tuple[list[slice], list[Any]]:
        """Each worker's slice, and the columns in it. Round after round, they are the same."""
        last, parts, shares = self._last
        if not np.array_equal(last, columns):
            step = -(-len(columns) // (len(self._crew) * ALIGNMENT)) * ALIGNMENT
            parts = [slice(start, start + step) for start in range(0, len(columns), step)]
            shares = [_compact(columns[part]) for part in parts]
            self._last = columns, parts, shares
        return parts, shares
