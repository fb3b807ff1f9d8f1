"""How much memory kernel values may take."""

from pathlib import Path

import psutil

MEGABYTE = 2**20
GREATEST_DEFAULT = 2048 * MEGABYTE
NEGLIGIBLE = 32 * MEGABYTE
"""A need so small that asking the system would cost more than the fit."""

CGROUP = Path("/sys/fs/cgroup")
_LIMIT_AND_USE = (
    ("memory.max", "memory.current"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"),
)


def free_memory() -> int:
    """Bytes that are free, both on the machine and under its container's limit."""
    free = int(psutil.virtual_memory().available)
    for limit, use in _LIMIT_AND_USE:
        try:
            free = min(free, int((CGROUP / limit).read_text()) - int((CGROUP / use).read_text()))
        except (OSError, ValueError):  # no such control group, or its limit is "max"
            continue
    return max(free, 0)


def kernel_budget(cache_size: float | None, need: int) -> int:
    """Bytes allowed for kernel values: `cache_size` MB, or by default a quarter of what is free."""
    if cache_size is not None:
        return int(cache_size * MEGABYTE)
    if need <= NEGLIGIBLE:
        return NEGLIGIBLE
    return max(min(GREATEST_DEFAULT, free_memory() // 4), NEGLIGIBLE)
