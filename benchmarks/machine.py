"""The machine: what it is, and how fast it multiplies matrices."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
from joblib import cpu_count

from .meters import best_time

ORDER = 3000  # large enough for BLAS to reach its full rate
PACKAGES = ("widemargin", "numba", "numpy", "scikit-learn", "scikit-learn-intelex")


def product_rate() -> float:
    """Floating-point operations a second in a large float32 matrix product, on all cores."""
    A, B = np.random.default_rng(0).random((2, ORDER, ORDER), dtype=np.float32)
    seconds, _ = best_time(lambda: A @ B)
    return 2 * ORDER**3 / seconds


def describe() -> str:
    """The processor and the versions of the software."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        after = Path("/proc/cpuinfo").read_text().split("model name")[1]
        processor = after.splitlines()[0].strip(":\t ")
    software = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            software.append(f"{package} {version(package)}")
    return f"{cpu_count()} cores of {processor}, {platform.system()}; {', '.join(software)}."
