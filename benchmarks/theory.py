"""The evidence in docs/theory.md, as Markdown. Run it as `python -m benchmarks.theory`."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.model_selection import GridSearchCV, LeaveOneOut, ParameterGrid
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.parallel import Parallel, delayed

from widemargin import SVC, SVR
from widemargin.theory import (
    RadiusMarginSVC,
    StructuralRiskSearch,
    leave_one_out_error,
    leave_one_out_predictions,
    risk_report,
)

from . import datasets, machine
from .datasets import Array, MissingDataError, Split
from .meters import best_time

JOBS = 2
FOLDS_TIMED = {500: 500, 1500: 60, 3000: 30}
"""For each number of rows, how many of scikit-learn's folds are run."""

SCALING_ROWS, TRAINING_ROWS, TEST_ROWS = 200, 600, 5000
SETS: dict[str, Callable[[Array], Array]] = {
    "heart_scale": np.asarray,
    "svmguide1": np.asarray,
    "svmguide3": np.asarray,
    "a9a": np.asarray,
    "dna": lambda y: y == 2,  # no splice junction
    "usps": lambda y: y % 2,  # odd digits
}
BOUNDS = [
    *("vc", "rademacher", "pac_bayes", "compression"),
    *("leave_one_out", "support_vectors", "xi_alpha", "radius_margin"),
    *("span", "vc_margin", "d_eff"),
]
COSTS, WIDTHS = [0.1, 1, 10, 100], [1 / 16, 1 / 4, 1, 4]
SQUARED = {"loss": "squared_hinge"}


def speed() -> Iterator[list[str]]:
    """Leave-one-out against scikit-learn's, with the fit of the whole sample in our time."""
    yield ["model", "rows", "folds run", "scikit-learn", "widemargin", "ratio", "disagreement"]
    pairs = (SVC, svm.SVC, datasets.clusters), (SVR, svm.SVR, datasets.friedman)
    for ours, theirs, make in pairs:
        for rows, count in FOLDS_TIMED.items():
            split, peer = make(rows, 20), theirs(gamma=0.05)
            X, y = split.X_train, split.y_train
            call = partial(leave_one_out_predictions, ours(gamma=0.05, n_jobs=JOBS), X, y)
            seconds, found = best_time(call)
            _folds(peer, X, y, 2 * JOBS)  # which starts the workers
            theirs_seconds, expected = best_time(partial(_folds, peer, X, y, count))
            theirs_seconds *= rows / count
            gaps = np.abs(found[:count] - expected)
            differ = f"{np.count_nonzero(gaps)} rows" if ours is SVC else f"{gaps.max():.4f}"
            times = f"{theirs_seconds:.1f} s", f"{seconds:.3f} s", f"{theirs_seconds / seconds:.0f}"
            yield [ours.__name__, str(rows), str(count), *times, differ]


def _folds(model: Any, X: Array, y: Array, count: int) -> Array:
    """What `cross_val_predict` does with the first of LeaveOneOut's folds."""
    folds = islice(LeaveOneOut().split(X), count)
    return np.concatenate(Parallel(JOBS)(delayed(_fold)(model, X, y, *fold) for fold in folds))


def _fold(model: Any, X: Array, y: Array, train: Array, test: Array) -> Array:
    return model.fit(X[train], y[train]).predict(X[test])


def prepared(name: str) -> tuple[Split, float]:
    """A shuffled two-class set, and a gamma. Rows that are then dropped set it and the scaling."""
    whole = datasets.raw(name)
    X = np.concatenate([whole.X_train, whole.X_test])
    y = SETS[name](np.concatenate([whole.y_train, whole.y_test]))
    order = np.random.default_rng(0).permutation(len(y))
    spare = min(SCALING_ROWS, len(y) // 10)
    ends = np.cumsum([spare, min(TRAINING_ROWS, len(y) // 2), TEST_ROWS])
    aside, train, test, _ = np.split(order, ends)
    scale = MinMaxScaler((-1, 1)).fit(X[aside]).transform
    gamma = 1 / scale(X[aside]).var(axis=0).sum()
    return Split(X[train], y[train], X[test], y[test]).mapped(scale), gamma


def error_on_test(model: Any, split: Split) -> str:
    return f"{np.mean(model.predict(split.X_test) != split.y_test):.3f}"


def bounds(sets: dict[str, tuple[Split, float]]) -> Iterator[list[str]]:
    """Every bound from the training rows, beside the test error."""
    yield ["set (training / test rows)", "model", "test error", "best guarantee", *BOUNDS]
    for name, (split, gamma) in sets.items():
        X, y = split.X_train, split.y_train
        title = f"{name} ({len(y)} / {len(split.y_test)})"
        for kind, model in {
            "linear": SVC(kernel="linear"),
            "Gaussian": SVC(gamma=gamma),
            "squared": SVC(gamma=gamma, **SQUARED),
        }.items():
            report = risk_report(model.fit(X, y), X, y)
            cells = [_cell(report.bounds.get(bound)) for bound in BOUNDS]
            yield [title, kind, error_on_test(model, split), _cell(report.best_guarantee), *cells]
            title = ""


def _cell(bound: Any) -> str:
    if bound is None:
        return "-"
    if bound.vacuous:
        return "vacuous"
    return f"{math.ceil(bound.value * 1000 - 1e-9) / 1000:.3f}" + "*" * (bound.grade == "heuristic")


def choices(sets: dict[str, tuple[Split, float]]) -> Iterator[list[str]]:
    """Each criterion's C and gamma, the test error there, and the time that the choice took."""
    criteria = {
        "5-fold": lambda grid, X, y: GridSearchCV(SVC(**SQUARED), grid).fit(X, y).best_estimator_,
        "leave-one-out": _least_leave_one_out,
        "structural risk": lambda grid, X, y: _chosen(
            StructuralRiskSearch(SVC(**SQUARED), grid), X, y
        ),
        "radius-margin": lambda _, X, y: _chosen(RadiusMarginSVC(), X, y),
        "span": lambda _, X, y: _chosen(RadiusMarginSVC(criterion="span"), X, y),
    }
    yield ["set", *criteria]
    for name, (split, gamma) in sets.items():
        grid, cells = {"C": COSTS, "gamma": [gamma * width for width in WIDTHS]}, []
        for choose in criteria.values():
            seconds, model = best_time(partial(choose, grid, split.X_train, split.y_train))
            pick = f"{model.C:.3g}, {model.kernel_.gamma / gamma:.2g}"
            cells.append(f"**{error_on_test(model, split)}** ({pick}) {seconds:.2f} s")
        yield [name, *cells]


def _chosen(search: Any, X: Array, y: Array) -> Any:
    return search.fit(X, y).best_estimator_


def _least_leave_one_out(grid: dict[str, Any], X: Array, y: Array) -> Any:
    models = (SVC(**SQUARED, **params).fit(X, y) for params in ParameterGrid(grid))
    return min(models, key=lambda model: leave_one_out_error(model, X, y))


def show(rows: Iterable[list[str]]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if number == 0:
            print("|" + "---|" * len(row))
    print()


def main() -> None:
    print(machine.describe(), end="\n\n")
    show(speed())
    try:
        sets = {name: prepared(name) for name in SETS}
    except MissingDataError as error:
        sys.exit(f"The other tables need real data: {error}.")
    show(bounds(sets))
    show(choices(sets))


if __name__ == "__main__":
    main()
