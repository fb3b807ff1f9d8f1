"""LIBSVM's three programs. None imports scikit-learn, which would double a small run's time."""

import os
import sys
from collections.abc import Callable
from importlib import import_module

from widemargin.cli import LIBSVM_PROGRAMS
from widemargin.cli.libsvm_flags import UsageError
from widemargin.cli.startup import importing


def _program(name: str, module: str) -> Callable[[list[str]], int]:
    def run(arguments: list[str]) -> int:
        with importing():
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
    name: _program(name, name.replace("svm-", "libsvm_")) for name in LIBSVM_PROGRAMS
}
"""Each takes its raw arguments, and returns the exit code."""
