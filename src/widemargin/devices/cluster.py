"""Kernel products, and whole jobs, on the workers of the current Dask client.

A worker's state is only ever a cache. One that lacks it, being new or restarted, says so and is
sent it, so a lost worker costs a repeated task and nothing else.
"""

import contextlib
import functools
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, Self

import numpy as np
from dask import delayed
from distributed import Client, get_worker

from widemargin.gram.device import Device
from widemargin.kernels.base import Kernel
from widemargin.kernels.points import Points, WrappedPoints
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Vector
from widemargin.runtime.team import ALIGNMENT, Team
from widemargin.tiles.sweep import Weights

LEAST_JOB, LEAST_SHARE = 1e8, 1e-3
"""A product below both so many cycles, and this share of the Gram matrix, is not worth sending."""

MOST_ATTEMPTS = 6

Builder = Callable[[Team], Any]

_states: dict[str, tuple[Any, threading.Lock]] = {}
"""On a worker, what it has built, by token."""


def _serve(
    token: str, build: Builder | None, work: Callable[[Any, Any], Any], item: Any
) -> list[Any]:
    """The result in a list, or an empty list if this worker has no such state."""
    if token not in _states:
        if build is None:
            return []
        _states.setdefault(token, (build(Team(get_worker().state.nthreads)), threading.Lock()))
    state, lock = _states[token]
    with lock:
        return [work(state, item)]


def _forget(tokens: list[str]) -> None:
    for token in tokens:
        _states.pop(token, None)


class Cluster(Device):
    """The current `dask.distributed.Client`."""

    chunk_values = 2**21

    def __init__(self) -> None:
        try:
            self.client: Any = Client.current()
        except ValueError:
            raise RuntimeError(
                "device='dask' needs a running dask.distributed.Client. Create one first."
            ) from None
        self._tokens: list[str] = []
        self._workers: list[str] = []

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # a worker that has gone has forgotten already
            self.client.run(_forget, self._tokens, on_error="ignore")

    @property
    def remote(self) -> bool:
        return True

    @property
    def workers(self) -> list[str]:
        """Their addresses, as last seen."""
        if not self._workers:
            self.client.wait_for_workers(1)
            self._workers = sorted(self.client.nthreads())
        return self._workers

    def share(
        self, build: Builder
    ) -> Callable[[Callable[[Any, Any], Any], Sequence[Any]], Iterator[Any]]:
        """A function like `farm`, whose state stays on the workers between calls."""
        self._tokens.append(token := uuid.uuid4().hex)

        def submit(work: Any, item: Any, place: int, parcel: Any = None) -> Any:
            where = {
                "workers": [self.workers[place % len(self.workers)]],
                "allow_other_workers": True,
            }
            return self.client.submit(_serve, token, parcel, work, item, pure=False, **where)

        def run(work: Callable[[Any, Any], Any], items: Sequence[Any]) -> Iterator[Any]:
            futures, parcel = [submit(work, item, k) for k, item in enumerate(items)], None
            for k in range(len(items)):
                for _ in range(MOST_ATTEMPTS):
                    try:
                        if found := self.client.gather(futures[k], direct=True):
                            break
                    except CancelledError:  # the parcel went down with a worker
                        parcel = None
                    if parcel is None:
                        self._workers, (parcel,) = [], self.client.scatter([build], hash=False)
                        for later in range(k + 1, len(items)):
                            if futures[later].status == "finished" and not futures[later].result():
                                futures[later] = submit(work, items[later], later, parcel)
                    futures[k] = submit(work, items[k], k, parcel)
                else:
                    raise RuntimeError("The cluster keeps losing its workers.")
                futures[k] = None
                yield found[0]

        return run

    def farm(
        self, build: Builder, work: Callable[[Any, Any], Any], items: Sequence[Any]
    ) -> Iterator[Any]:
        return self.share(build)(work, items)

    def by_block(self, work: Callable[[Any], Any], X: Any) -> list[Any]:
        blocks = X.rechunk({1: -1}).to_delayed().ravel()[np.array(X.chunks[0]) != 0]
        there = delayed(work, traverse=False)
        return list(self.client.compute([there(block) for block in blocks], sync=True))

    def prepare(self, kernel: Kernel, X: Data, precision: Precision, team: Team) -> Points:
        return _SharedPoints(
            kernel.prepare(X, precision, team),
            self,
            functools.partial(_prepare, kernel, X, precision),
        )


def _prepare(kernel: Kernel, X: Data, precision: Precision, team: Team) -> tuple[Points, Team]:
    return kernel.prepare(X, precision, team), team


def _multiply(state: tuple[Points, Team], item: "_Parcel") -> Matrix:
    (points, team), (values, places, ends, rows, columns) = state, map(np.array, item)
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

    def __init__(self, inner: Points, cluster: Cluster, build: Builder) -> None:
        super().__init__(inner)
        self.cacheable, self._cluster, self._run = False, cluster, cluster.share(build)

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
        step = -(-len(columns) // (len(self._cluster.workers) * ALIGNMENT)) * ALIGNMENT
        parts = [slice(start, start + step) for start in range(0, len(columns), step)]
        items = [_Parcel(*weights, rows, _compact(columns[part])) for part in parts]
        for part, found in zip(parts, self._run(_multiply, items), strict=True):
            sums[:, part] += found


class _Parcel:
    """Arrays that Dask passes on without looking through them for tasks."""

    def __init__(self, *arrays: Any) -> None:
        self._arrays = [np.ascontiguousarray(array) for array in arrays]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._arrays)
