"""LIBSVM's three programs. None imports scikit-learn, which would double a small run's time."""

import os
import sys
from collections.abc import Callable
from importlib import import_module

from widemargin.cli.libsvm_flags import UsageError


def _program(name: str, module: str) -> Callable[[list[str]], int]:
    def run(arguments: list[str]) -> int:
        program = import_module(f"widemargin.cli.{module}")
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
    "svm-train": _program("svm-train", "libsvm_train"),
    "svm-predict": _program("svm-predict", "libsvm_predict"),
    "svm-scale": _program("svm-scale", "libsvm_scale"),
}
"""Each takes its raw arguments, and returns the exit code."""
