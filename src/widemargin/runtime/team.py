"""The threads of one fit or prediction."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from widemargin.runtime.blas import allowed_threads

T = TypeVar("T")
R = TypeVar("R")

# Costs are rough counts of processor cycles.
LEAST_PART = 3e5
"""Less work than this does not repay waking a thread."""
GREATEST_PART = 1e8
"""More work than this in one compiled call would keep Ctrl-C waiting."""
ALIGNMENT = 64
"""Parts start at multiples of this, so that none but the last wastes SIMD lanes."""


@functools.cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def usable_cores() -> int:
    """The cores that this process may use: within its container, and within any limit on BLAS.

    The latter is how joblib gives each of its workers a share of the machine.
    """
    return min(_cores(), allowed_threads() or _cores())


class Team:
    """Threads that share out work. They start when first needed, and end with the `with` block.

    Calls may nest: the caller always works itself, and is joined by whichever threads are idle.
    `n_jobs` counts as in scikit-learn, except that None means all usable cores.
    """

    def __init__(self, n_jobs: int | None = None) -> None:
        self._n_jobs = n_jobs or -1
        self._pool: ThreadPoolExecutor | None = None
        self._lock = threading.Lock()
        self._busy = 1
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()

    @functools.cached_property
    def size(self) -> int:
        """The most threads that work at once."""
        return self._n_jobs if self._n_jobs > 0 else max(usable_cores() + 1 + self._n_jobs, 1)

    def map(self, work: Callable[[T], R], items: Sequence[T], width: int | None = None) -> list[R]:
        """`work` applied to each item, begun in order, on at most `width` threads."""
        results: list[Any] = [None] * len(items)
        queue = iter(range(len(items)))

        def drain() -> None:
            try:
                for index in queue:
                    self.check()
                    results[index] = work(items[index])
            except BaseException as error:
                self._failure = self._failure or error
                raise

        helpers = self._hire(drain, min(width or len(items), len(items)) - 1)
        drain()
        if helpers:
            self._wait(helpers)
        return results

    def split(self, count: int, cost: float, work: Callable[[int, int], object]) -> None:
        """Call `work(start, stop)` on parts that cover `range(count)`; each index costs `cost`."""
        total = count * cost
        parts = 1 if total < 2 * LEAST_PART else self._parts(total)
        if parts == 1:
            self.check()
            work(0, count)
        else:
            step = -(-count // (parts * ALIGNMENT)) * ALIGNMENT
            self.map(lambda start: work(start, min(start + step, count)), range(0, count, step))

    def _parts(self, total: float) -> int:
        hands = max(self.size - self._busy, 0) + 1
        hands = min(hands, int((total / LEAST_PART) ** 0.5) + 1)  # threads are woken one by one
        spare = 4 if hands > 1 and total > 30 * hands * LEAST_PART else 1  # to even out the ends
        return max(hands * spare, int(total / GREATEST_PART))

    def check(self) -> None:
        """Pass one thread's failure, Ctrl-C included, on to the others."""
        if self._failure:
            raise self._failure

    def _hire(self, job: Callable[[], None], wanted: int) -> list[Future[None]]:
        if wanted < 1:
            return []

        def shift() -> None:
            try:
                job()
            finally:
                self._count_busy(-1)

        with self._lock:
            hired = max(min(wanted, self.size - self._busy), 0)
            self._busy += hired
            pool = self._pool = self._pool or ThreadPoolExecutor(self.size, "widemargin")
        return [pool.submit(shift) for _ in range(hired)]

    def _wait(self, helpers: list[Future[None]]) -> None:
        self._count_busy(-1)  # while this thread sleeps, another may take its place
        try:
            for helper in helpers:
                if helper.cancel():
                    self._count_busy(-1)
                else:
                    helper.result()
        except BaseException as error:
            self._failure = self._failure or error
            raise
        finally:
            self._count_busy(1)

    def _count_busy(self, change: int) -> None:
        with self._lock:
            self._busy += change
