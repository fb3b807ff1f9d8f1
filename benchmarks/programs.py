"""Whole-process times of `widemargin svm-train` and LIBSVM's, both with their default flags.

Run `python -m benchmarks.programs`, with WIDEMARGIN_DATA set and libsvm-tools installed.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from sklearn.datasets import dump_svmlight_file

from .datasets import raw

SETS = "heart_scale", "ijcnn1", "a9a"
OURS = sys.executable, "-m", "widemargin"


def measure(prefix: tuple[str, ...], folder: Path, repeats: int) -> dict[str, float]:
    """The median seconds to read, train and write, and the model's accuracy on the test file."""

    def run(*arguments: str) -> tuple[float, str]:
        start = perf_counter()
        done = subprocess.run(
            [*prefix, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
        )
        return perf_counter() - start, done.stdout

    seconds = median(run("svm-train", "-q", "train", "model")[0] for _ in range(repeats))
    _, printed = run("svm-predict", "test", "model", "predictions")
    return {"seconds": seconds, "accuracy": float(re.findall(r"([\d.]+)%", printed)[0])}


def write_files(name: str, folder: Path) -> None:
    """A data set in LIBSVM's format. One without test rows is tested on its training rows."""
    data = raw(name)
    test = (data.X_test, data.y_test) if len(data.y_test) else (data.X_train, data.y_train)
    dump_svmlight_file(data.X_train, data.y_train, str(folder / "train"), zero_based=False)
    dump_svmlight_file(*test, str(folder / "test"), zero_based=False)


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--repeats", type=int, default=3, help="runs of widemargin (default 3)")
    parser.add_argument("--peer-times", type=Path, help="a JSON file that keeps LIBSVM's results")
    parser.add_argument("--ours-only", action="store_true", help="never run LIBSVM")
    options = parser.parse_args()
    kept = options.peer_times
    peers = json.loads(kept.read_text()) if kept and kept.exists() else {}
    print("| Data | widemargin | accuracy | LIBSVM | accuracy | speed-up |\n" + "|---" * 6 + "|")
    for name in options.sets:
        with TemporaryDirectory() as temporary:
            write_files(name, folder := Path(temporary))
            measure(OURS, folder, 1)  # compiles whatever is not in the cache yet
            ours = measure(OURS, folder, options.repeats)
            if name not in peers and not options.ours_only:
                peers[name] = measure((), folder, 1)
                if kept:
                    kept.write_text(json.dumps(peers, indent=2))
        cells = [name, f"{ours['seconds']:.2f} s", f"{ours['accuracy']:.2f}%", "", "", ""]
        if peer := peers.get(name):
            ratio = peer["seconds"] / ours["seconds"]
            cells[3:] = f"{peer['seconds']:.2f} s", f"{peer['accuracy']:.2f}%", f"{ratio:.2f}x"
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
