"""Instruments: a fresh process, a stopwatch and a gauge of peak memory."""

import ctypes
import gc
import math
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")

# These trade the steadiness of a time against the length of the whole run.
LONG_SECONDS = 3.0  # a call this long is timed once
REPEAT_SECONDS = 0.5  # a shorter one is repeated for this long,
MIN_CALLS = 3  # and is made at least this often


def isolated(function: Callable[..., T], *args: Any) -> T:
    """Call a function in a new interpreter, which shares no threads or memory with this one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def best_time(call: Callable[[], T]) -> tuple[float, T]:
    """The seconds taken by the fastest of a few calls, and the result of the last."""
    times: list[float] = []
    deadline = perf_counter() + REPEAT_SECONDS
    while True:
        start = perf_counter()
        result = call()
        end = perf_counter()
        times.append(end - start)
        if times[0] > LONG_SECONDS or (len(times) >= MIN_CALLS and end > deadline):
            return min(times), result
        del result  # or it would count towards the next call's peak memory


class MemoryGauge:
    """How far resident memory has risen since the gauge was made; NaN except on Linux.

    The kernel's own high-water mark misses no spike, and unlike sampling it costs no time.
    """

    def __init__(self) -> None:
        self._baseline = math.nan
        gc.collect()
        if sys.platform != "linux":
            return
        with suppress(OSError):
            with suppress(AttributeError):  # glibc keeps freed pages, whose reuse would not show
                ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
            self._baseline = self._high_water()

    def peak_megabytes(self) -> float:
        """The largest rise so far."""
        return math.nan if math.isnan(self._baseline) else self._high_water() - self._baseline

    @staticmethod
    def _high_water() -> float:
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024
