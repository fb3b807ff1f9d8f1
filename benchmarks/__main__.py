"""The command line: Markdown on standard output, progress on standard error."""

import argparse
import sys
from pathlib import Path

from . import __doc__ as summary
from . import machine, report
from .datasets import MissingDataError
from .libraries import PEERS, SKLEARN, WIDEMARGIN, Library
from .meters import isolated
from .runner import Runner
from .startup import startup_costs
from .workloads import SMALL_CACHE_WORKLOADS, SUITES, WORKLOADS

STARTUP = "startup"


def parse_arguments() -> argparse.Namespace:
    """Read and check the command line."""
    names = [*SUITES, STARTUP, *WORKLOADS]
    libraries = [library.name for library in (WIDEMARGIN, *PEERS)]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=summary,
        epilog="Real data sets are read from the folder named by WIDEMARGIN_DATA. "
        "The exit status is 1 if widemargin fails a check of quality or memory.",
    )
    add = parser.add_argument
    add("names", nargs="*", default=names, help=f"what to run (default: all): {', '.join(names)}")
    add("--libraries", nargs="+", choices=libraries, default=libraries, help="default: all")
    add("--n-jobs", type=int, help="widemargin's n_jobs (default: all cores)")
    add("--peers", type=Path, metavar="JSON", help="keep the peers' results here, and reuse them")
    add("--no-small-cache", action="store_true", help="skip the runs with a small cache_size")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in names]:
        parser.error(f"unknown name {unknown[0]!r}; choose from {', '.join(names)}")
    return arguments


def available_peers(names: list[str]) -> list[Library]:
    """The chosen peers that import."""
    peers = []
    for peer in (peer for peer in PEERS if peer.name in names):
        if problem := isolated(peer.import_problem):
            say(f"Skipped {peer.name}: {problem}.")
        else:
            peers.append(peer)
    if SKLEARN not in peers:
        say("Without sklearn, scores go unchecked and every gap is held to the strictest limit.")
    return peers


def say(text: str) -> None:
    """Print a block of Markdown."""
    print(text, end="\n\n", flush=True)


def main() -> int:
    """Run what was asked for, and return the exit status."""
    arguments = parse_arguments()
    ours = WIDEMARGIN if WIDEMARGIN.name in arguments.libraries else None
    say(machine.describe())
    if ours and arguments.n_jobs is not None:
        ours = ours.using(n_jobs=arguments.n_jobs)
        say(f"widemargin runs with n_jobs={arguments.n_jobs}.")
    runner = Runner(ours, available_peers(arguments.libraries), arguments.peers)
    rate = isolated(machine.product_rate)
    say(f"The float32 matrix-product rate is {rate / 1e9:.0f} GFLOP/s.\n{report.LEGEND}")

    # First, so that a failure to import or compile shows at once.
    if ours and STARTUP in arguments.names:
        say(report.startup_table(startup_costs(ours)))

    failures = []
    for suite, workloads in SUITES.items():
        comparisons = []
        for workload in (w for w in workloads if {suite, w.name} & set(arguments.names)):
            small_cache = workload.name in SMALL_CACHE_WORKLOADS and not arguments.no_small_cache
            try:
                workload.load()
            except MissingDataError as reason:
                say(f"Skipped {workload.name}: {reason}.")
            else:
                comparisons.append(runner.compare(workload, small_cache))
        if comparisons:
            say(report.suite_tables(suite, comparisons, rate))
        failures += [failure for comparison in comparisons for failure in comparison.failures()]

    if runner.reused:
        say("Peers' results were reused from an earlier run, so the ratios may have drifted.")
    for failure in failures:
        say(f"**Failed:** {failure}.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
