"""The data folder, which is the one argument of the examples on published data.

It holds NAME.npz, with the arrays X_train, y_train, X_test and y_test, for each numeric set.
docs/reproductions.md lists the sets and their splits.
"""

import sys
from pathlib import Path

import numpy as np


def folder():
    if len(sys.argv) != 2:
        sys.exit(f"usage: python {sys.argv[0]} DATA_FOLDER")
    return Path(sys.argv[1])


def load(name):
    with np.load(folder() / f"{name}.npz") as data:
        return data["X_train"] * 1.0, data["y_train"], data["X_test"] * 1.0, data["y_test"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
