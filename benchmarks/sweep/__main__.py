"""Print the sweep's table. A cell is our seconds, with the fastest peer's time over ours.

A star marks a peer that stopped at its limit of iterations, short of the optimum.
"""

import argparse
import contextlib
import sys
import warnings
from collections.abc import Callable
from tempfile import TemporaryDirectory
from time import perf_counter

from sklearn.exceptions import ConvergenceWarning

from .. import machine
from ..report import markdown
from . import commands, estimators, functions
from .case import SHAPES, SMALL, Case, Sample, sample

GROUPS = {"estimators": estimators.CASES, "functions": functions.CASES, "commands": commands.CASES}
QUICK, SLOW = 0.2, 3
"""Calls are repeated until they have taken QUICK seconds, and once unless they are SLOW."""


def seconds(call: Callable[[], object]) -> tuple[float, bool]:
    """The best time, and whether the call fell short of its optimum."""
    times: list[float] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        while (
            not times or (len(times) == 1 and times[0] < SLOW) or sum(times[1:]) < QUICK > times[-1]
        ):
            start = perf_counter()
            call()
            times.append(perf_counter() - start)
    return min(times), any(issubclass(warning.category, ConvergenceWarning) for warning in caught)


def cell(case: Case, data: Sample, thin: bool, *, peers: bool) -> str:
    rows = len(data.two)
    if rows > case.rows[thin]:
        return ""
    ours, short = seconds(case.job(data))
    text = f"{ours:.2g}{'*' * short}"
    theirs = [seconds(peer.job(data)) for peer in case.peers if peers and rows <= peer.rows[thin]]
    if not theirs:
        return text
    best, short = min(theirs)
    return f"{text} ({best / ours:.1f}x{'*' * short})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    arguments, table = parser.parse_args(), []
    samples = {shape: sample(*SHAPES[shape]) for shape in arguments.shapes}
    cases = [case for name in arguments.groups for case in GROUPS[name]]
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        for case in (case for case in cases if arguments.only in case.name):
            seconds(case.job(sample(SMALL, thin=False)))  # compiles
            cells = {
                shape: cell(case, data, SHAPES[shape][1], peers=arguments.peers)
                for shape, data in samples.items()
            }
            table.append({"Case": f"`{case.name}`", **cells})
            print(*table[-1].values(), sep=" | ", file=sys.stderr, flush=True)
    print(machine.describe(), markdown(table), sep="\n\n")


if __name__ == "__main__":
    main()
