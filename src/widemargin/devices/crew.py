"""A Dask actor on each worker, holding a state that can always be built again.

A call to an actor skips the scheduling that would take longer than a solver's round. Dask does not
restore a lost actor, so after any loss the whole crew is hired anew, and open calls are repeated.
"""

import contextlib
import functools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle
from distributed import get_worker

from widemargin.runtime.team import Team

Builder = Callable[[Team], Any]

MOST_LOSSES = 6
ROLL_CALL = 0.5
"""Seconds of waiting after which the scheduler is asked whether a worker has gone."""

PATIENCE = 120
"""Seconds for which a cluster may be without workers."""

BACKLOG = 3
"""Open calls for each worker. More even out the load, but run on after Ctrl-C."""


class Resident:
    """The actor. A job comes pickled and its error goes back as a value, so neither can be lost."""

    def __init__(self, build: Builder) -> None:
        self._state = build(Team(get_worker().state.nthreads))

    def call(self, job: bytes) -> tuple[Any, Exception | None]:
        """`work(state, item)`, or what that raised."""
        try:
            work, item = cloudpickle.loads(job)
            return work(self._state, item), None
        except Exception as error:
            return None, error


class _Shift:
    """The actors on the workers that there were at one time."""

    def __init__(self, client: Any, build: Builder) -> None:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise RuntimeError(f"The Dask cluster has had no worker for {PATIENCE} s.") from None
        self._client, self._build, self.workers = client, build, sorted(client.nthreads())
        self._futures: list[Any] = []
        self._actors: list[Any] = []
        self._lock = threading.Lock()

    def actors(self) -> list[Any]:
        """The first call sends the workers all that they need."""
        with self._lock:
            if not self._actors:
                (parcel,) = self._client.scatter([self._build], hash=False)
                self._futures = [
                    self._client.submit(Resident, parcel, actor=True, pure=False, workers=[worker])
                    for worker in self.workers
                ]
                self._actors = [self.wait(future) for future in self._futures]
            return self._actors

    def wait(self, call: Any) -> Any:
        """A call's result. Dask itself would wait for ever on an actor that has gone."""
        while True:
            with contextlib.suppress(TimeoutError):
                return call.result(timeout=ROLL_CALL)
            if call.done():  # the time-out may have been its own
                return call.result()
            if self.depleted():
                raise ConnectionError("A worker has gone.")

    def depleted(self) -> bool:
        if any(future.status in ("cancelled", "lost") for future in self._futures):
            return True
        return not self._client.nthreads().keys() >= set(self.workers)

    def end(self) -> None:
        if self._futures:
            self._client.cancel(self._futures)


class Crew:
    """The workers of a `client`, each with the state that `build` makes."""

    def __init__(self, client: Any, build: Builder) -> None:
        self._begin = functools.partial(_Shift, client, build)
        self._shift, self._lock = self._begin(), threading.Lock()

    def __len__(self) -> int:
        return len(self._shift.workers)

    def map(self, work: Callable[[Any, Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """`work(state, item)` for each item, in order."""
        for result, error in self._outcomes(work, items):
            if error:
                raise error
            yield result

    def _outcomes(self, work: Any, items: Sequence[Any]) -> Iterator[Any]:
        done = 0
        for _ in range(MOST_LOSSES):
            shift, calls = self._shift, deque[Any]()
            try:
                while done < len(items):
                    actors = shift.actors()
                    last = min(done + BACKLOG * len(actors), len(items))
                    for k in range(done + len(calls), last):
                        job = cloudpickle.dumps((work, items[k]))
                        calls.append(actors[k % len(actors)].call(job))
                    yield shift.wait(calls.popleft())
                    done += 1
                return
            except Exception as error:
                if not (isinstance(error, OSError | CancelledError) or shift.depleted()):
                    raise
                loss = error
            with self._lock:
                if self._shift is shift:  # no other thread has noticed yet
                    shift.end()
                    self._shift = self._begin()
        raise RuntimeError("The cluster keeps losing its workers.") from loss

    def dismiss(self) -> None:
        """Free the workers' memory."""
        self._shift.end()
