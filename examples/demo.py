"""Write scikit-learn's bundled digits as a CSV file, and run `widemargin train` on it."""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from widemargin.cli import main

folder = Path("build/demo")
folder.mkdir(parents=True, exist_ok=True)
data, model, report = (str(folder / name) for name in ("digits.csv", "digits.wm", "report.html"))

digits = load_digits()
header = ",".join([*digits.feature_names, "digit"])
np.savetxt(
    data, np.column_stack([digits.data, digits.target]), "%d", ",", header=header, comments=""
)

# The pixels share one unit already, and scaling would magnify the noise at the edges.
arguments = ["train", data, "--target", "digit", "--no-scale", "-o", model, "--report", report]
print("$ widemargin", *arguments, flush=True)
if status := main(arguments):
    sys.exit(status)
