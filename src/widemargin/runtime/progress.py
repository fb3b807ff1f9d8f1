"""A progress bar for work that has no fixed number of steps."""

import math
import threading
from collections.abc import Callable
from typing import Self

Watcher = Callable[[float], None]
"""Is told, now and then, by what factor a solve still misses its tolerance."""


class Progress:
    """A bar over `total` units of work, if `shown`. It works in terminals and in notebooks."""

    def __init__(self, title: str, total: float, *, shown: bool) -> None:
        self._bar, self._lock = None, threading.Lock()
        if shown:
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
            self._bar = tqdm(desc=title, total=total, bar_format=layout, miniters=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._bar is not None:
            self.advance(0 if kind else self._bar.total)
            self._bar.close()

    def advance(self, units: float) -> None:
        """Count some work as done."""
        if self._bar is not None:
            with self._lock:
                self._bar.update(min(units, self._bar.total - self._bar.n))

    def watcher(self, units: float) -> Watcher | None:
        """Follows one solve. Its `units` are done in step with the digits that it gains."""
        worst, done = 0.0, 0.0

        def watch(miss: float) -> None:
            nonlocal worst, done
            digits = math.log(max(miss, 1))
            worst = max(worst, digits)
            share = max(done, 1 - digits / worst if worst else 1.0)
            self.advance(units * (share - done))
            done = share

        return None if self._bar is None else watch
