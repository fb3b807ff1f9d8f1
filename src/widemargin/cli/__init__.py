"""The `widemargin` command. Whatever is slow to import waits until a command needs it."""

import sys

from widemargin.cli.startup import forgo_pandas, importing

LIBSVM_PROGRAMS = {"svm-train": "Train", "svm-predict": "Predict", "svm-scale": "Scale features"}
"""What each one does."""


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if arguments is None:  # the process is ours alone
        arguments = sys.argv[1:]
        may_use_dask = any(each.startswith(("--device", "device=")) for each in arguments)
        if not may_use_dask:
            forgo_pandas()
    if arguments and arguments[0] in LIBSVM_PROGRAMS:
        from widemargin.cli.libsvm import PROGRAMS

        return PROGRAMS[arguments[0]](arguments[1:])
    with importing():
        from widemargin.cli.app import app

    try:
        app(arguments, prog_name="widemargin")
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0
