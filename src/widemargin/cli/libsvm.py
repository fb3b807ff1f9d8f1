"""LIBSVM's three programs. None imports scikit-learn, which would double a small run's time."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from widemargin.cli import LIBSVM_PROGRAMS
from widemargin.cli.libsvm_flags import UsageError


def _load(module: str) -> ModuleType:
    """Import, and spare the collector Numba's many objects: a quarter of a small run's time."""
    if module in sys.modules or not gc.isenabled():
        return import_module(module)
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


def _program(name: str, module: str) -> Callable[[list[str]], int]:
    def run(arguments: list[str]) -> int:
        program = _load(f"widemargin.cli.{module}")
        if "--help" in arguments:
            print(program.USAGE)
            return 0
        try:
            program.main(arguments)
            sys.stdout.flush()
        except UsageError as error:
            print(f"{name}: {error}\n\n{program.USAGE}", file=sys.stderr)
        except BrokenPipeError:  # as under `head`; the flush at exit must not fail again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            print(f"{name}: {where}{error.strerror or error}", file=sys.stderr)
        except (ValueError, MemoryError) as error:
            print(f"{name}: {str(error) or 'out of memory'}", file=sys.stderr)
        except KeyboardInterrupt:
            return 130
        else:
            return 0
        return 1  # LIBSVM's code for every failure

    return run


PROGRAMS: dict[str, Callable[[list[str]], int]] = {
    name: _program(name, name.replace("svm-", "libsvm_")) for name in LIBSVM_PROGRAMS
}
"""Each takes its raw arguments, and returns the exit code."""
