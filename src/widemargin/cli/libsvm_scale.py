"""svm-scale."""

import sys
from dataclasses import replace

import numpy as np

from widemargin.cli.libsvm_flags import Flag, UsageError, parse
from widemargin.cli.outputs import check_outputs
from widemargin.formats.libsvm_data import format_rows, read_libsvm
from widemargin.formats.libsvm_ranges import Ranges, Span

USAGE = """Usage: widemargin svm-scale [options] data_file
  -l lower      lower limit for the features (default -1)
  -u upper      upper limit for the features (default +1)
  -y low high   limits for the label (by default it is not scaled)
  -s file       save the ranges
  -r file       restore the ranges, whose limits then override the flags"""

FLAGS = {
    "l": Flag(-1.0),
    "u": Flag(1.0),
    "y": Flag(None, "two numbers", arity=2),
    "s": Flag(None, "a file name", kind=str),
    "r": Flag(None, "a file name", kind=str),
}


def main(arguments: list[str]) -> None:
    """Print the scaled rows."""
    flags, (path,) = parse(arguments, FLAGS, range(1, 2))
    for lower, upper in filter(None, [(flags["l"], flags["u"]), flags["y"]]):
        if lower >= upper:
            raise UsageError(f"the lower limit {lower:g} must be below the upper one, {upper:g}.")
    if flags["r"] and flags["s"]:
        raise UsageError("-r and -s cannot be used together.")
    check_outputs([path], flags["s"])
    data = read_libsvm(path)
    ranges = own = Ranges.of(data, flags["l"], flags["u"])
    if flags["r"]:
        ranges = Ranges.read(flags["r"])
        if len(dropped := np.setdiff1d(own.features, ranges.features)):
            shown = ", ".join(map(str, dropped[:10])) + ", ..." * (len(dropped) > 10)
            print(
                f"WARNING: {flags['r']} has no range for feature index {shown} of {path}. "
                "Such a feature is scaled to 0.",
                file=sys.stderr,
            )
    if flags["y"] and not ranges.y:
        ranges = replace(ranges, y=Span(flags["y"][0], flags["y"][1], data.y.min(), data.y.max()))
    if flags["s"]:
        ranges.write(flags["s"])
    entries = 0
    for y, X in ranges.scaled(data):
        entries += X.nnz
        labels = (f"{label:.17g}" for label in y.tolist())
        sys.stdout.write(b"".join(format_rows(labels, X, ranges.features, "%d:%g ")).decode())
    if entries > data.X.nnz and ranges.x.lower:
        print(
            f"WARNING: scaling raised the number of nonzeros from {data.X.nnz} to {entries}. "
            "If the features are sparse and not negative, use -l 0.",
            file=sys.stderr,
        )
