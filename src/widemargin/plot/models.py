"""Pictures of a fitted model among its rows."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from widemargin.estimators.delegation import innermost
from widemargin.plot.canvas import BLUE, COLOURS, GREY, INK, ORANGE, axes, label, legend
from widemargin.runtime.arrays import Matrix, Vector
from widemargin.theory.sample import epsilon_of

RESOLUTION, BORDER = 300, 0.08
"""Points along each side of a picture, and the share of the data's range that is left around it."""

MOST_NAMED = 12
RING = {"s": 70, "facecolors": "none", "edgecolors": INK, "linewidths": 0.7, "zorder": 3}


def decision_boundary(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """A classifier's regions over its two features, with its support vectors ringed.

    With two classes, the margins f = ±1 are dashed. `X` and `y` are the training data.
    """
    if not is_classifier(model):
        raise TypeError(f"decision_boundary needs a classifier, not {type(model).__name__}.")
    points, y = _points("decision_boundary", X, y, 2)
    across, up = np.meshgrid(*map(_sweep, points.T))
    grid, classes = _like(X, np.column_stack([across.ravel(), up.ravel()])), model.classes_
    regions = classes.searchsorted(model.predict(grid)).reshape(across.shape)
    ax, handles = axes(ax), []
    for k, name in enumerate(classes):
        colour, marker = COLOURS[k % len(COLOURS)], "os^Dv"[k % 5]
        ax.contourf(across, up, regions == k, [0.5, 1.5], colors=[colour], alpha=0.13)
        handles.append(ax.scatter(*points[y == name].T, 16, colour, marker=marker, zorder=2))
    names = [label(name) for name in classes]
    if len(classes) > MOST_NAMED:
        handles, names = [], []
    if len(classes) == 2 and hasattr(model, "decision_function"):
        values = model.decision_function(grid).reshape(across.shape)
        lines = {"colors": INK, "linestyles": ["--", "-", "--"], "linewidths": [0.8, 1.5, 0.8]}
        ax.contour(across, up, values, [-1, 0, 1], **lines)
        handles.append(ax.plot([], [], "--", color=INK, linewidth=0.8)[0])
        names.append("margins")
    if (support := _support(model, len(y))) is not None:
        handles.append(ax.scatter(*points[support].T, **RING))
        names.append("support vectors")
    ax.set(xlim=across[0, [0, -1]], ylim=up[[0, -1], 0])
    for axis, name in zip((ax.xaxis, ax.yaxis), _feature_names(X, 2), strict=True):
        axis.set_label_text(name, parse_math=False)
    if handles:
        legend(ax, handles, names)
    return ax


def regression_tube(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """A regression on one feature, with its tube and its support vectors.

    `X` and `y` are the training data.
    """
    if not is_regressor(model):
        raise TypeError(f"regression_tube needs a regressor, not {type(model).__name__}.")
    points, y = _points("regression_tube", X, y, 1)
    x, inner = points[:, 0], _innermost(model)
    along = _sweep(x)
    fitted = model.predict(_like(X, along[:, None]))
    ax = axes(ax)
    ax.scatter(x, y, 14, ORANGE, zorder=2)
    ax.plot(along, fitted, color=BLUE, label="prediction")
    if epsilon := epsilon_of(inner):
        tube = {"color": BLUE, "alpha": 0.18, "linewidth": 0, "label": f"tube, ±{epsilon:.3g}"}
        ax.fill_between(along, fitted - epsilon, fitted + epsilon, **tube)
    if (support := _support(model, len(y))) is not None:
        ax.scatter(x[support], y[support], label="support vectors", **RING)
    ax.set_xlabel(_feature_names(X, 1)[0], parse_math=False)
    ax.set(ylabel="target", xlim=along[[0, -1]])
    ax.legend(fontsize="small")
    return ax


def margin_distribution(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """The share of the rows whose margin y·f(x) is at most each value.

    With many classes, a margin is the true class's score less the best other score.
    """
    margins = np.sort(_margins(model, X, column_or_1d(y)))
    ax = axes(ax)
    shares = np.arange(len(margins) + 1) / len(margins)
    ax.step(np.append(margins[0], margins), shares, where="post", color=BLUE)
    ax.axvline(0, color=ORANGE, linewidth=1, label=f"errors: {np.mean(margins <= 0):.1%}")
    if len(model.classes_) == 2:
        ax.axvline(1, color=GREY, linestyle="--", linewidth=1, label="the margin")
    name = "y·f(x)" if len(model.classes_) == 2 else "true class's score less the best other"
    ax.set(xlabel=name, ylabel="share of rows at or below", ylim=(0, 1.02))
    ax.legend(fontsize="small", loc="upper left")
    return ax


def _margins(model: Any, X: Any, y: Any) -> Vector:
    if not is_classifier(model):
        raise TypeError(f"margin_distribution needs a classifier, not {type(model).__name__}.")
    scores, classes = np.array(model.decision_function(X)), model.classes_
    check_consistent_length(scores, y)
    if not (known := np.isin(y, classes)).all():
        raise ValueError(f"y has the label {y[~known].tolist()[0]!r}, which the model never saw.")
    own = classes.searchsorted(y)
    if scores.ndim == 1:
        return np.asarray((2 * own - 1) * scores)
    if getattr(_innermost(model), "decision_function_shape", "ovr") != "ovr":
        raise ValueError("A margin needs a score for each class: decision_function_shape='ovr'.")
    is_own = own[:, None] == np.arange(len(classes))
    return np.asarray(scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1))


def _points(picture: str, X: Any, y: Any, width: int) -> tuple[Matrix, Any]:
    points, y = check_array(X, accept_sparse=True, dtype=float), column_or_1d(y)
    check_consistent_length(points, y)
    if points.shape[1] != width:
        wanted = "one feature" if width == 1 else "two features"
        raise ValueError(f"{picture} draws {wanted}, but X has {points.shape[1]}.")
    return points.toarray() if issparse(points) else points, y


def _sweep(values: Vector) -> Vector:
    border = BORDER * np.ptp(values) or 1
    return np.linspace(values.min() - border, values.max() + border, RESOLUTION)


def _like(X: Any, rows: Matrix) -> Any:
    """The rows with the column names of `X`, which a model that was fitted to it expects."""
    return type(X)(dict(zip(X.columns, rows.T, strict=True))) if hasattr(X, "columns") else rows


def _feature_names(X: Any, width: int) -> list[str]:
    names = getattr(X, "columns", [f"feature {k + 1}" for k in range(width)])
    return [label(name) for name in names]


def _innermost(model: Any) -> Any:
    """As `innermost`, but also past a Pipeline's preparation."""
    inner = innermost(model)
    return _innermost(inner[-1]) if isinstance(inner, Pipeline) else inner


def _support(model: Any, n: int) -> Any:
    """The support vectors' row numbers, unless the model was plainly fitted to other rows."""
    inner = _innermost(model)
    return inner.support_ if getattr(inner, "shape_fit_", [None])[0] == n else None
