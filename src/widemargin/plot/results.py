"""Pictures of searches and predictions, from any library."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.utils import check_consistent_length, column_or_1d

from widemargin.plot.canvas import BLUE, INK, ORANGE, axes, label, name_ticks
from widemargin.runtime.arrays import Indices

MOST_COUNTED = 20
"""Classes up to which each cell of a confusion matrix shows its count."""

UNSET = "-"


def search_heatmap(search: Any, *, ax: Any = None) -> Any:
    """A search's mean test score over C and gamma, or else over the parameters that vary most.

    A cell shows the best score over any other parameters, and is blank if it has none. The best
    candidate is starred.
    """
    if not hasattr(search, "cv_results_"):
        raise ValueError(f"{type(search).__name__} has no cv_results_. Pass a fitted search.")
    results, params = search.cv_results_, search.cv_results_["params"]
    key = _score_key(search)
    scores = np.asarray(results[key], float)
    if not np.isfinite(scores).any():
        raise ValueError("No candidate of this search has a score.")
    scores = np.where(np.isfinite(scores), scores, np.nan)
    names = sorted({name for each in params for name in each})
    levels = {name: _levels([each.get(name, UNSET) for each in params]) for name in names}

    def rank(name: str) -> tuple[bool, int, int]:
        count, last = len(levels[name][0]), name.rpartition("__")[2]
        return count < 2, {"C": 0, "gamma": 1}.get(last, 2), -count

    up, across = [*sorted(names, key=rank), "", ""][:2]
    levels[""] = [""], np.zeros(len(params), np.intp)
    (row_names, rows), (column_names, columns) = levels[up], levels[across]
    table = np.full((len(row_names), len(column_names)), np.nan)
    np.fmax.at(table, (rows, columns), scores)

    ax = axes(ax)
    image = ax.imshow(table, origin="lower", aspect="auto", interpolation="nearest")
    rest = any(len(levels[name][0]) > 1 for name in names if name not in (up, across))
    words = key.replace("_", " ", 2) + ", best over the other parameters" * rest
    ax.figure.colorbar(image, ax=ax).set_label(words, parse_math=False)
    best = getattr(search, "best_index_", np.nanargmax(scores))
    ax.scatter([columns[best]], [rows[best]], 220, ORANGE, marker="*", edgecolors="white")
    for axis, name, ticks in (ax.xaxis, across, column_names), (ax.yaxis, up, row_names):
        name_ticks(axis, ticks)
        axis.set_label_text(name, parse_math=False)
    return ax


def _score_key(search: Any) -> str:
    """With several metrics, the one that chose the model, or else the first."""
    keys = [key for key in search.cv_results_ if key.startswith("mean_test_")]
    refitted = f"mean_test_{getattr(search, 'refit', None)}"
    return refitted if refitted in keys else str(keys[0])


def _levels(values: list[Any]) -> tuple[list[str], Indices]:
    """The names of the distinct values, numbers first and in order, and each value's place."""
    keys = [(0, float(v), "") if isinstance(v, Real) else (1, 0.0, repr(v)) for v in values]
    named = dict(zip(keys, map(label, values), strict=True))
    places = {key: place for place, key in enumerate(sorted(named))}
    return [named[key] for key in places], np.array([places[key] for key in keys], np.intp)


def confusion_matrix(y: Any, predictions: Any, *, ax: Any = None) -> Any:
    """How often each class was taken for each other, shaded by the share of the true class."""
    y, predictions = _pair(y, predictions)
    if isinstance(y[0], str) != isinstance(predictions[0], str):
        raise ValueError("y and predictions must both be names, or both be numbers.")
    classes, numbers = np.unique(np.concatenate([y, predictions]), return_inverse=True)
    counts = metrics.confusion_matrix(*numbers.reshape(2, -1), labels=np.arange(len(classes)))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = axes(ax)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    for row, column in np.argwhere(counts) if len(classes) <= MOST_COUNTED else ():
        colour = "white" if shares[row, column] > 0.55 else INK
        style = {"ha": "center", "va": "center", "color": colour, "fontsize": "small"}
        ax.text(column, row, str(counts[row, column]), **style)
    for axis in ax.xaxis, ax.yaxis:
        name_ticks(axis, [label(name) for name in classes.tolist()])
    ax.set(xlabel="predicted class", ylabel="true class")
    return ax


def residuals(y: Any, predictions: Any, *, ax: Any = None) -> Any:
    """Each target less its prediction, against the prediction."""
    y, predictions = (part.astype(float) for part in _pair(y, predictions))
    ax = axes(ax)
    many = len(y) > 2000
    dots = {"alpha": 0.25 if many else 0.7, "linewidths": 0, "rasterized": many}
    ax.scatter(predictions, y - predictions, 6 if many else 16, BLUE, **dots)
    ax.axhline(0, color=INK, linewidth=1)
    ax.set(xlabel="prediction", ylabel="target less prediction")
    return ax


def _pair(y: Any, predictions: Any) -> tuple[Any, Any]:
    y, predictions = column_or_1d(y), column_or_1d(predictions)
    check_consistent_length(y, predictions)
    if not len(y):
        raise ValueError("y and predictions are empty, so there is nothing to draw.")
    return y, predictions
