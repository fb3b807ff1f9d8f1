"""Importing is most of a small run, so this is what keeps it short."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Spare the collector the many objects that imports make: a quarter of a small run's time."""
    enabled, count = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            if len(sys.modules) > count:
                gc.freeze()
                atexit.register(gc.freeze)
            gc.enable()


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The widemargin command does not load pandas.", name=name)


def forgo_pandas() -> None:
    """Run as if pandas were absent. scikit-learn and Arrow import it if they can, and need not."""
    sys.meta_path.insert(0, _NoPandas())
