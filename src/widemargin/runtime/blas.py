"""BLAS's own threads, which are one setting for the whole process."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_saved: list[int] = []


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)

    return ThreadpoolController().select(user_api="blas").lib_controllers


def allowed_threads() -> int | None:
    """The most threads that the user, or joblib, lets BLAS have."""
    with _lock:
        return max(_saved or [library.num_threads for library in _libraries()], default=None)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep BLAS to one thread until the last of any overlapping blocks ends.

    Its threads wait for each other by spinning. On small matrices and a busy machine that can
    make a call a hundred times slower, and their count changes its rounding.
    """
    global _holders
    with _lock:
        _holders += 1
        for library in _libraries() if _holders == 1 else ():
            _saved.append(library.num_threads)
            _set(library, 1)
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _restore()


def _set(library: Any, threads: int) -> None:
    library.set_num_threads(threads)
    # threadpoolctl lets only one thread at a time set OpenBLAS, and ignores the rest in silence.
    getattr(library, "clear_controlling_thread", lambda: None)()


def _restore() -> None:
    for library, threads in zip(_libraries() if _saved else (), _saved, strict=False):
        _set(library, threads)
    _saved.clear()


def _forget_other_threads() -> None:
    global _lock, _holders
    _lock, _holders = threading.Lock(), 0
    _restore()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
