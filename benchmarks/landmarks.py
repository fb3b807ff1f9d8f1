"""Accuracy against time for `n_landmarks`: `python -m benchmarks.landmarks`."""

from time import perf_counter
from typing import Any

from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from widemargin import SVC

from . import machine
from .datasets import clusters
from .report import markdown

ROWS, FEATURES, C, GAMMA = 100_000, 20, 1.0, 0.05


def main() -> None:
    """Print the table."""
    data = clusters(ROWS, FEATURES, noise=0.05)

    def measure(model: Any) -> tuple[float, float]:
        model.fit(data.X_train[:5000], data.y_train[:5000])
        start = perf_counter()
        model.fit(data.X_train, data.y_train)
        return perf_counter() - start, model.score(data.X_test, data.y_test)

    rows = []
    for count in 100, 300, 600:
        peer = make_pipeline(
            Nystroem(gamma=GAMMA, n_components=count, random_state=0), LinearSVC(C=C)
        )
        theirs = measure(peer)
        row = {"Landmarks": str(count), "Nystroem + LinearSVC": "{:.3g} s, {:.4f}".format(*theirs)}
        for loss in "squared_hinge", "hinge":
            seconds, score = measure(SVC(C=C, gamma=GAMMA, loss=loss, n_landmarks=count))
            row[f"widemargin, {loss}"] = (
                f"{seconds:.3g} s, {score:.4f} ({theirs[0] / seconds:.1f}x)"
            )
        rows.append(row)
    exact = "{:.3g} s, {:.4f}".format(*measure(SVC(C=C, gamma=GAMMA)))
    print(
        machine.describe(),
        markdown([*rows, {"Landmarks": "exact", "widemargin, hinge": exact}]),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
